#include "dispatch/settings/reading.h"
#include "tools/cli/commands.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: ulms config [--markdown]\n\n"
    "Lists every setting with its value and origin. The status is 1 if a setting gets a warning.\n"
    "--markdown prints the reference page instead.\n\n"
    "Examples:\n"
    "  ulms config\n"
    "  ULMS_CONFIG=./cluster.conf ulms config\n\n"
    "Settings:\n";

static const char page_head[] = "# Settings\n\n"
                                "<!-- Generated: ulms config --markdown > docs/settings.md -->\n\n"
                                "From weakest to strongest, settings come from the [site's config "
                                "file](clusters.md), the user's, the environment,\n"
                                "and options such as `ulms run --offload=always`. Values other than paths "
                                "ignore letter case and surrounding spaces,\n"
                                "and an empty value is skipped. A bad value or an unknown name gives one "
                                "warning and is ignored. `ulms config` shows\n"
                                "what is in force. Set-user-id programs ignore all these sources.\n\n"
                                "| Setting | Values | Default | Meaning |\n"
                                "|---|---|---|---|\n";

static const char page_tail[] =
    "\n## The config file\n\n"
    "`$XDG_CONFIG_HOME/ulms/config`, usually `~/.config/ulms/config`:\n\n"
    "```ini\n"
    "# The ULMS_ prefix, export and quotes are optional.\n"
    "memory_factor = 40%\n"
    "devices = 0, 2   # the others are shared\n"
    "export ULMS_REPORT=\"~/ulms-%p.json\"\n"
    "```\n\n"
    "The file may be UTF-8 or UTF-16, with any line ends, up to 1 MiB. The last line for a name wins. "
    "Relative paths count\nfrom the program's working directory at its first BLAS call; those given to `ulms "
    "run`, from where it was typed.\n"
    "[Troubleshooting](troubleshooting.md) explains the report, and [the work around a call](host.md) "
    "explains\n`ULMS_HOST_TUNING` and `ULMS_START`. [Workstation cards](workstations.md) explains "
    "`ULMS_FP64`, and\n[matrices that stay on the GPU](resident.md) `ULMS_RESIDENT`.\n";

static void print_page(void)
{
    fputs(page_head, stdout);
    for (const struct setting *row = setting_table; row < setting_table + SETTING_COUNT; row++) {
        printf("| `ULMS_%s`", row->name);
        if (row->alias)
            printf(" or `ULMS_%s`", row->alias);
        printf(" | %s | %s | %s |\n", row->values, row->standard, row->help);
    }
    fputs(page_tail, stdout);
}

static void print_wrapped(const char *text)
{
    enum { WIDTH = 90 };
    while (*text) {
        size_t length = strnlen(text, WIDTH);
        while (text[length] && text[length] != ' ')
            length--;
        printf("      %.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static void print_help(void)
{
    fputs(help, stdout);
    for (const struct setting *row = setting_table; row < setting_table + SETTING_COUNT; row++) {
        printf("  ULMS_%s%s%s: %s (default: %s)\n", row->name, row->alias ? " or ULMS_" : "",
               row->alias ? row->alias : "", row->values, row->standard);
        print_wrapped(row->help);
    }
}

static const char *const config_names[CONFIG_COUNT] = {"site config file", "config file"};

static void print_files(const struct reading *reading)
{
    putchar('\n');
    for (int i = 0; i < CONFIG_COUNT; i++) {
        const struct config_file *file = &reading->files[i];
        if (file->path)
            printf("%s: %s%s\n", config_names[i], file->path,
                   file->found                     ? ""
                   : access(file->path, F_OK) == 0 ? " (not read)"
                                                   : " (does not exist)");
    }
}

static int print_values(void)
{
    struct reading reading = {.values = default_settings};
    reading_add_process(&reading);
    printf("%-23s %-30s %s\n", "setting", "value", "origin");
    for (int i = 0; i < SETTING_COUNT; i++) {
        const struct setting_source *source = &reading.sources[i];
        printf("ULMS_%-18s %-30s ", setting_table[i].name,
               source->text ? source->text : setting_table[i].standard);
        if (source->origin.line > 0)
            printf("%s, line %d\n", config_names[source->origin.file], source->origin.line);
        else
            puts(source->text ? "environment" : "default");
    }
    print_files(&reading);
    fflush(stdout);
    for (int i = 0; i < MOST_WARNINGS && reading.warnings[i]; i++)
        warnx("%s", reading.warnings[i]);
    if (reading.warning_count > MOST_WARNINGS)
        warnx("%d more problems are not shown", reading.warning_count - MOST_WARNINGS);
    int status = reading.warning_count ? EXIT_FAILURE : EXIT_SUCCESS;
    reading_clear(&reading);
    return status;
}

int config_main(int argc, char **argv)
{
    if (argc == 1)
        return print_values();
    if (asks_for_help(argv[1]))
        print_help();
    else if (argc == 2 && strcmp(argv[1], "--markdown") == 0)
        print_page();
    else if (argc == 2 && argv[1][0] == '-')
        return unknown_option("config", "--help --markdown", argv[1]);
    else
        return usage_error("config", "unexpected argument '%s'", argv[argc - 1]);
    return EXIT_SUCCESS;
}
