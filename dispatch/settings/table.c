#include "dispatch/settings/table.h"

#include "devmem/types/call.h"
#include "perfdb/builtin/cards.h"
#include "perfdb/profile/store.h"
#include "perfdb/text/number.h"

#include <stdlib.h>
#include <string.h>

#define ACCEPTED NULL
#define REFUSED ""

enum { MAX_CARD = 63, MAX_THREADS = 1024, LONGEST_NAME = 32 };

static int fold(char letter)
{
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter == '-' ? '_' : letter;
}

const char *after_prefix(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (fold(*text) != fold(*prefix))
            return NULL;
    return text;
}

bool same_word(const char *first, const char *second)
{
    const char *rest = after_prefix(first, second);
    return rest && !*rest;
}

/* Sets `chosen` to the position of `text` among the words. */
static bool choose(const char *text, const char *const *words, int *chosen)
{
    for (*chosen = 0; words[*chosen]; ++*chosen)
        if (same_word(text, words[*chosen]))
            return true;
    return false;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* Reads digits and the spaces around them, saturating at INT32_MAX. -1 if there are none. */
static int read_count(const char **text)
{
    const char *at = skip_spaces(*text);
    if (*at < '0' || *at > '9')
        return -1;
    char *end;
    long count = strtol(at, &end, 10);
    *text = skip_spaces(end);
    return (int)smaller(count, INT32_MAX);
}

/* A whole number from 1, 0 for "auto", or -1. */
static int count_or_auto(const char *text)
{
    if (same_word(text, "auto"))
        return 0;
    int count = read_count(&text);
    return count < 1 || *text ? -1 : count;
}

bool read_switch(const char *text, bool *value)
{
    static const char *const words[] = {"off", "on",      "no",     "yes",      "false",   "true", "0",
                                        "1",   "disable", "enable", "disabled", "enabled", NULL};
    int chosen;
    if (!choose(text, words, &chosen))
        return false;
    *value = chosen % 2;
    return true;
}

bool means_none(const char *text)
{
    bool on = true;
    return same_word(text, "none") || (read_switch(text, &on) && !on);
}

static const char *parse_log_level(const char *text, struct settings *settings)
{
    int chosen = LOG_LEVEL_WARN;
    if (!same_word(text, "warning") &&
        !choose(text, (const char *[]){"error", "warn", "info", "debug", NULL}, &chosen))
        return REFUSED;
    settings->log_level = chosen;
    return ACCEPTED;
}

static const char *parse_memory_factor(const char *text, struct settings *settings)
{
    const char *rest = text;
    double percent;
    if (!number_read(&rest, &percent))
        return REFUSED;
    if (*rest == ',')
        return "write decimals with a point";
    bool has_unit = strcmp(skip_spaces(rest), "%") == 0;
    if ((*rest && !has_unit) || percent <= 0 || percent > 100)
        return REFUSED;
    if (percent < 1 && !has_unit)
        return "the unit is percent, so write 60 for 60%, or add % if so little is meant";
    settings->memory_percent = percent;
    settings->memory_percent_given = true;
    return ACCEPTED;
}

static const char *parse_offload(const char *text, struct settings *settings)
{
    int chosen = OFFLOAD_AUTO;
    bool on;
    if (means_none(text))
        chosen = OFFLOAD_NEVER;
    else if (!read_switch(text, &on) &&
             !choose(text, (const char *[]){"auto", "always", "never", NULL}, &chosen))
        return REFUSED;
    settings->offload = chosen;
    return ACCEPTED;
}

static const char *parse_skip(const char *text, struct settings *settings)
{
    for (const char *at = text; *at; at++)
        if (!strchr("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_*?, \t", fold(*at)) || *at == '-')
            return REFUSED;
    if (strcasestr(text, "cblas_") || strstr(text, "_,") || text[strlen(text) - 1] == '_')
        return "use the plain names that the report shows, such as dgemm";
    settings->skip = means_none(text) ? NULL : text;
    return ACCEPTED;
}

static const char *parse_devices(const char *text, struct settings *settings)
{
    struct device_list list = {0};
    const char *simulated = after_prefix(text, "sim:");
    if (simulated) {
        list.simulated = count_or_auto(simulated);
        if (list.simulated < 1 || list.simulated > MAX_GPUS)
            return "N runs from 1 to 16";
    } else if (same_word(text, "-1") || (means_none(text) && !same_word(text, "0"))) {
        list.none = true;
    } else if (!same_word(text, "all")) {
        do {
            int card = read_count(&text);
            if (card < 0 || card > MAX_CARD || (*text && *text != ','))
                return REFUSED;
            if (list.count == MAX_GPUS)
                return "at most 16 devices can be listed";
            list.cards[list.count++] = card;
        } while (*text++);
    }
    settings->devices = list;
    return ACCEPTED;
}

static const char *parse_tile(const char *text, struct settings *settings)
{
    int tile = count_or_auto(text);
    if (tile < 0)
        return REFUSED;
    settings->tile = tile;
    return ACCEPTED;
}

static const char *parse_threads(const char *text, struct settings *settings)
{
    int threads = count_or_auto(text);
    if (threads < 0 || threads > MAX_THREADS)
        return REFUSED;
    settings->threads = threads;
    return ACCEPTED;
}

static const char *parse_objective(const char *text, struct settings *settings)
{
    int chosen;
    if (!choose(text, (const char *[]){"time", "energy", "edp", NULL}, &chosen))
        return REFUSED;
    settings->objective = chosen;
    return ACCEPTED;
}

static const char *parse_fp64(const char *text, struct settings *settings)
{
    int chosen;
    if (!choose(text, (const char *[]){"auto", "native", "emulated", NULL}, &chosen))
        return REFUSED;
    settings->fp64 = chosen;
    return ACCEPTED;
}

static const char *parse_managed(const char *text, struct settings *settings)
{
    bool on;
    if (same_word(text, "observe"))
        settings->managed = MANAGED_OBSERVE;
    else if (read_switch(text, &on))
        settings->managed = on ? MANAGED_ON : MANAGED_OFF;
    else
        return REFUSED;
    return ACCEPTED;
}

static const char *parse_reproducible(const char *text, struct settings *settings)
{
    return read_switch(text, &settings->reproducible) ? ACCEPTED : REFUSED;
}

static const char *parse_sync(const char *text, struct settings *settings)
{
    return read_switch(text, &settings->sync) ? ACCEPTED : REFUSED;
}

static const char *parse_host_tuning(const char *text, struct settings *settings)
{
    return read_switch(same_word(text, "auto") ? "on" : text, &settings->host_tuning) ? ACCEPTED : REFUSED;
}

static const char *parse_resident(const char *text, struct settings *settings)
{
    return read_switch(same_word(text, "auto") ? "on" : text, &settings->resident) ? ACCEPTED : REFUSED;
}

static const char *parse_all_ranks(const char *text, struct settings *settings)
{
    return read_switch(text, &settings->all_ranks) ? ACCEPTED : REFUSED;
}

static const char *parse_start(const char *text, struct settings *settings)
{
    int chosen;
    if (!choose(text, (const char *[]){"lazy", "early", NULL}, &chosen))
        return REFUSED;
    settings->start_early = chosen;
    return ACCEPTED;
}

static const char *parse_path(const char *text, const char **path)
{
    bool on = false;
    if (read_switch(text, &on) && on)
        return REFUSED;
    if (*text == '$')
        return "no variable but $HOME is expanded";
    *path = means_none(text) ? NULL : text;
    return ACCEPTED;
}

static const char *parse_report(const char *text, struct settings *settings)
{
    bool on = false;
    read_switch(text, &on);
    return parse_path(on || same_word(text, "stderr") ? "stderr" : text, &settings->report);
}

#define PATH_PARSER(field) \
    static const char *parse_##field(const char *text, struct settings *settings) \
    { \
        return parse_path(text, &settings->field); \
    }

PATH_PARSER(trace)
PATH_PARSER(profile)
PATH_PARSER(config)
PATH_PARSER(cpu_blas)
PATH_PARSER(tally)

static bool looks_like_path(const char *text)
{
    return strpbrk(text, "/.");
}

/* The hint holds until the next call. */
static const char *check_profile(const char *path)
{
    static char problem[PROFILE_PROBLEM_BYTES];
    struct profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return "there is no memory to read it";
    char found[PROFILE_PROBLEM_BYTES];
    const char *hint = profile_load(path, NULL, profile, found) != PROFILE_GOOD
                           ? memcpy(problem, found, sizeof problem)
                       : profile->machine.gpu_count == 0 ? "the profile holds no GPU"
                                                         : ACCEPTED;
    profile_clear(profile);
    free(profile);
    return hint;
}

static const char *parse_predict(const char *text, struct settings *settings)
{
    const struct device_properties *card = builtin_card_find(text);
    const char *hint = card || means_none(text) ? ACCEPTED
                       : looks_like_path(text)  ? check_profile(text)
                                                : "a path must hold a / or a dot";
    if (!hint)
        settings->predict = card ? card->name : means_none(text) ? NULL : text;
    return hint;
}

/* site_folder reads the variable for itself. */
static const char *parse_site(const char *text, struct settings *settings)
{
    (void)settings;
    return *text == '/' || means_none(text) ? ACCEPTED : REFUSED;
}

void settings_reconcile(struct settings *settings)
{
    if (settings->devices.none)
        settings->offload = OFFLOAD_NEVER;
    if (settings->predict && !settings->report && !settings->tally)
        settings->report = "stderr";
}

const struct settings default_settings = {
    .log_level = LOG_LEVEL_WARN, .memory_percent = 60, .host_tuning = true, .resident = true};

const struct setting setting_table[SETTING_COUNT] = {
    {"LOG_LEVEL", NULL, "ERROR, WARN, INFO or DEBUG", "WARN",
     "What goes to stderr. INFO adds a line for each offload, DEBUG every decision with its reason.",
     parse_log_level, SETTING_CHANGEABLE},
    {"GPU_MEMORY_FACTOR", "MEMORY_FACTOR", "a percentage above 0 and up to 100", "60",
     "The share of each GPU's total memory that tiles and prefetched blocks may hold, never more than is "
     "free. When it is unset, the prefetcher takes more if it knows more about the blocks.",
     parse_memory_factor, 0},
    {"OFFLOAD", NULL, "auto, always or never", "auto",
     "auto offloads a call when that is predicted to be faster. always offloads every valid, non-empty "
     "call of a supported routine, however small. never may also be written off, no, false or 0.",
     parse_offload, SETTING_CHANGEABLE},
    {"SKIP", NULL, "routine names such as dgeev,*trsm, or none", "none",
     "Routines that always stay on the CPU, with all that they call, named as in the report. * stands for "
     "any letters and ? for one. "
     "A pattern that matches no offloaded routine gives one warning.",
     parse_skip, SETTING_CHANGEABLE},
    {"DEVICES", NULL, "all, none, a list such as 0,2, or sim:N", "all",
     "The GPUs to use, numbered as CUDA shows them. 0,0 makes two logical devices of one card. sim:N is N "
     "simulated devices, which only a build tree has. none or -1 turns offloading off.",
     parse_devices, 0},
    {"TILE", NULL, "auto or a whole number from 1", "auto",
     "Forces the tile size, in elements. A call that would have over two million kernels stays on the CPU. "
     "With ULMS_OFFLOAD=always it also splits LU, Cholesky and their solves into panels this wide.",
     parse_tile, 0},
    {"REPORT", NULL, "stderr, a path or none", "none",
     "Totals for each routine, written at exit: a table on stderr, or JSON in a file. In the path, %p is "
     "the process id, %h the host name and %% a percent sign.",
     parse_report, SETTING_PATH | SETTING_PATTERN},
    {"PREDICT", NULL, BUILTIN_CARD_NAMES "a profile's path or none", "none",
     "Keeps every call on the CPU, and has the report predict the wall time with that card. Needs no GPU.",
     parse_predict, SETTING_PATH | SETTING_OR_NAME},
    {"TRACE", NULL, "a path or none", "none",
     "Where to write a Chrome trace-event file of transfers and kernels. %p and %h work as for the report.",
     parse_trace, SETTING_PATH | SETTING_PATTERN},
    {"PROFILE", NULL, "a path", "this machine's stored profile",
     "Another machine profile, as written by ulms-calibrate.", parse_profile, SETTING_PATH},
    {"CONFIG", NULL, "a path or none", "$XDG_CONFIG_HOME/ulms/config",
     "Another config file. none leaves out the site's too. Only the environment can set this.", parse_config,
     SETTING_PATH | SETTING_FINDS_FILES},
    {"SITE", NULL, "an absolute path or none", DEFAULT_SITE,
     "The folder of the config file and the profiles that all users share. Only the environment can set "
     "this.",
     parse_site, SETTING_FINDS_FILES},
    {"CPU_BLAS", NULL, "a library name or path", "the program's own",
     "The BLAS library that computes what stays on the CPU.", parse_cpu_blas, 0},
    {"THREADS", NULL, "auto or a whole number from 1 to 1024", "auto",
     "Threads that copy between the program's memory and the GPUs. auto respects CPU affinity, the cgroup "
     "quota, OMP_NUM_THREADS and the ranks on the node.",
     parse_threads, 0},
    {"HOST_TUNING", NULL, "auto or off", "auto",
     "Once a call has been offloaded, auto also speeds up the program's own copying and allocation of large "
     "matrices.",
     parse_host_tuning, 0},
    {"RESIDENT", NULL, "auto or off", "auto",
     "auto keeps a large matrix on the GPU between calls while it is read again and again, unchanged.",
     parse_resident, 0},
    {"START", NULL, "lazy or early", "lazy",
     "lazy starts the GPUs at the first call that is worth it. early starts them in the background as soon "
     "as the program has a BLAS.",
     parse_start, 0},
    {"ALL_RANKS", NULL, "on or off", "off",
     "Promises that every rank of the MPI job has this ULMS and this setting, so that ScaLAPACK calls can be "
     "gathered across nodes. If one has not, the job hangs.",
     parse_all_ranks, 0},
    {"OBJECTIVE", NULL, "time, energy or edp", "time",
     "What the choice of route minimises; edp is energy multiplied by time.", parse_objective, 0},
    {"REPRODUCIBLE", NULL, "on or off", "off",
     "Makes the route and the summation order depend on the call and the profile alone, so that reruns "
     "agree to the bit.",
     parse_reproducible, 0},
    {"FP64", NULL, "auto, native or emulated", "auto",
     "Whether double-precision products run on a GPU's integer tensor cores, which is quicker on most "
     "GeForce and RTX cards. auto does so where ulms-calibrate has found it quicker and as accurate.",
     parse_fp64, 0},
    {"MANAGED", NULL, "off, observe or on", "off",
     "Unified memory for the program's own cudaMalloc. observe only watches and reports.", parse_managed, 0},
    {"SYNC", NULL, "on or off", "off", "Waits and checks after every device operation, for debugging.",
     parse_sync, 0},
    {"TALLY", NULL, "a path", "none",
     "Set by ulms run --report: the file in which all the processes of one run count their calls.",
     parse_tally, SETTING_PATH},
};

bool is_relative_path(const struct setting *row, const char *text)
{
    bool on = false;
    if ((row->traits & SETTING_OR_NAME) && !looks_like_path(text))
        return false;
    return (row->traits & SETTING_PATH) && !strchr("/$", *text) && !same_word(text, "stderr") &&
           !same_word(text, "none") && !read_switch(text, &on);
}

static const char *without_prefix(const char *name)
{
    const char *rest = after_prefix(name, "ULMS_");
    return rest ? rest : name;
}

const struct setting *setting_find(const char *name)
{
    name = without_prefix(name);
    for (const struct setting *row = setting_table; row < setting_table + SETTING_COUNT; row++)
        if (same_word(name, row->name) || (row->alias && same_word(name, row->alias)))
            return row;
    return NULL;
}

int name_distance(const char *typed, const char *name)
{
    if (strlen(typed) > 2 && after_prefix(name, typed))
        return !same_word(name, typed);
    int row[LONGEST_NAME + 1];
    int length = (int)strnlen(name, LONGEST_NAME);
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; typed[i] && i < 2 * LONGEST_NAME; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int replaced = diagonal + (fold(typed[i]) != fold(name[j - 1]));
            diagonal = row[j];
            row[j] = (int)smaller(replaced, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const struct setting *setting_nearest(const char *name)
{
    name = without_prefix(name);
    const struct setting *nearest = NULL;
    int least = TOO_DISTANT;
    for (const struct setting *row = setting_table; row < setting_table + SETTING_COUNT; row++) {
        int distance = name_distance(name, row->name);
        if (row->alias)
            distance = (int)smaller(distance, name_distance(name, row->alias));
        if (distance < least) {
            least = distance;
            nearest = row;
        }
    }
    return nearest;
}
