#include "tools/calibrate/options.h"

#include "dispatch/settings/settings.h"
#include "microbench/timing/calibration.h"
#include "perfdb/text/number.h"
#include "tools/options/options.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: ulms-calibrate [OPTION]...\n"
    "Measure this machine's GPUs, links and CPU BLAS, and store the profile from which\n"
    "ULMS chooses routes and tiles. Run it while the machine is otherwise idle.\n"
    "\n"
    "Options:\n"
    "  -q, --quick          take at most 30 s per GPU instead of 4 minutes\n"
    "      --seconds N      take about N seconds per GPU, from 1 to 3600\n"
    "  -d, --device LIST    GPUs to measure, such as 0,2, or sim:N for simulated ones\n"
    "                       (default: ULMS_DEVICES, or all)\n"
    "  -k, --kernels LIST   measure only these, such as dgemm,trsm,'z*',links; the rest\n"
    "                       of the profile stays as it is\n"
    "  -o, --output FILE    the profile to update (default: ULMS_PROFILE, or this\n"
    "                       hardware's file in ~/.config/ulms/profiles)\n"
    "      --csv FILE       also write every timing to FILE\n"
    "  -s, --show           print the stored profile's summary and measure nothing\n"
    "  -h, --help           print this help\n"
    "      --version        print the version\n"
    "\n"
    "Kernels:\n";

__attribute__((format(printf, 1, 2), noreturn)) static void refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("ulms-calibrate: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\nTry 'ulms-calibrate --help'.\n", stderr);
    va_end(arguments);
    exit(EXIT_USAGE);
}

/* getopt has named the fault. */
_Noreturn static void refuse_option(const char *word)
{
    const char *nearest = optopt ? NULL : nearest_option(word, help);
    if (nearest)
        refuse("did you mean %s?", nearest);
    fputs("Try 'ulms-calibrate --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static double read_seconds(const char *text)
{
    const char *cursor = text;
    double seconds;
    if (!number_read(&cursor, &seconds) || *cursor || seconds < 1 || seconds > 3600)
        refuse("--seconds takes a number from 1 to 3600, not \"%s\"", text);
    return seconds;
}

static const char *read_kernels(const char *list)
{
    const char *unknown = calibration_unknown_kernel(list);
    if (unknown)
        refuse("no kernel matches \"%.*s\"", (int)strcspn(unknown, ","), unknown);
    return list;
}

static void choose_settings(const char *devices)
{
    setenv("ULMS_OFFLOAD", "always", 1);
    setenv("ULMS_SYNC", "off", 1);
    /* These are meant for the user's programs. */
    setenv("ULMS_FP64", "native", 1);
    setenv("ULMS_SKIP", "none", 1);
    setenv("ULMS_TILE", "auto", 1);
    setenv("ULMS_REPORT", "none", 1);
    setenv("ULMS_TRACE", "none", 1);
    if (!devices) {
        if (settings_get()->devices.none)
            refuse("ULMS_DEVICES names no GPU; say which to measure with --device");
        return;
    }
    setenv("ULMS_DEVICES", devices, 1);
    const struct device_list *list = &settings_get()->devices;
    if (list->count == 0 && list->simulated == 0 && strcasecmp(devices, "all") != 0)
        refuse("--device takes GPU numbers such as 0,2, or all, or sim:N, not \"%s\"", devices);
}

struct options options_parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"quick", no_argument, NULL, 'q'},
        {"seconds", required_argument, NULL, 't'},
        {"device", required_argument, NULL, 'd'},
        {"devices", required_argument, NULL, 'd'},
        {"kernels", required_argument, NULL, 'k'},
        {"output", required_argument, NULL, 'o'},
        {"csv", required_argument, NULL, 'c'},
        {"show", no_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    struct options options = {.seconds = FULL_SECONDS};
    const char *devices = NULL;
    for (int code; (code = getopt_long(argc, argv, "qd:k:o:sh", known, NULL)) != -1;) {
        switch (code) {
        case 'q':
            options.seconds = QUICK_SECONDS;
            break;
        case 't':
            options.seconds = read_seconds(optarg);
            break;
        case 'd':
            devices = optarg;
            break;
        case 'k':
            options.kernels = read_kernels(optarg);
            break;
        case 'o':
            options.output = optarg;
            break;
        case 'c':
            options.csv = optarg;
            break;
        case 's':
            options.show = true;
            break;
        case 'h':
            fputs(help, stdout);
            calibration_list_kernels(stdout);
            exit(EXIT_SUCCESS);
        case 'V':
            puts("ulms-calibrate " ULMS_VERSION);
            exit(EXIT_SUCCESS);
        default:
            refuse_option(argv[optind - 1]);
        }
    }
    if (optind < argc)
        refuse("unexpected argument \"%s\"", argv[optind]);
    if ((options.output && !options.output[0]) || (options.csv && !options.csv[0]))
        refuse("a file name cannot be empty");
    if (options.show && (options.csv || options.kernels))
        refuse("--show measures nothing, so --csv and --kernels do not apply");
    choose_settings(devices);
    return options;
}
