#include "devmem/backend/loader.h"
#include "devmem/host/allocator.h"
#include "devmem/host/large_blocks.h"
#include "devmem/process/loader_locks.h"
#include "devmem/resident/watch.h"
#include "dispatch/route/describe.h"
#include "dispatch/route/gpus.h"
#include "dispatch/settings/reading.h"
#include "perfdb/model/emulation.h"
#include "tools/cli/commands.h"
#include "tools/cli/launch.h"
#include "tools/cli/reach.h"
#include "tools/cli/trial.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_DRIVER = 12000, CHECKED_ORDER = 700, WEAK_FP64_RATIO = 16 };

static const char help[] =
    "Usage: ulms doctor [--SETTING=VALUE...] [PROGRAM]\n\n"
    "Checks the settings, driver, GPUs, CUDA libraries, profile and CPU BLAS, runs a checked matrix "
    "product,\n"
    "and says how to mend each problem. Given a PROGRAM, it also says whether a preload can reach its\n"
    "BLAS, or that of its libraries. The program is not run, though Python and R are asked where their\n"
    "parts are. The status is 1 if there is a problem.\n\n"
    "Examples:\n"
    "  ulms doctor\n"
    "  ulms doctor --devices=1 ./solver\n";

enum grade { GRADE_OK, GRADE_NOTE, GRADE_PROBLEM };

static int problems;

__attribute__((format(printf, 4, 5))) static void finding(enum grade grade, const char *topic,
                                                          const char *advice, const char *format, ...)
{
    printf("%-8s %-10s ", (const char *[]){"ok", "note", "PROBLEM"}[grade], topic);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    if (advice)
        printf("%19s -> %s\n", "", advice);
    problems += grade == GRADE_PROBLEM;
}

static void check_settings(void)
{
    struct reading reading = {.values = default_settings};
    reading_add_process(&reading);
    for (int i = 0; i < MOST_WARNINGS && reading.warnings[i]; i++)
        finding(GRADE_PROBLEM, "settings", "correct or remove it", "%s", reading.warnings[i]);
    for (int i = 0; i < CONFIG_COUNT && reading.warning_count == 0; i++)
        if (reading.files[i].found)
            finding(GRADE_OK, "settings", NULL, "%s", reading.files[i].path);
    if (reading.warning_count == 0 && !reading.files[CONFIG_SITE].found && !reading.files[CONFIG_USER].found)
        finding(GRADE_OK, "settings", NULL, "no config file");
    if (reading.values.offload == OFFLOAD_NEVER)
        finding(GRADE_NOTE, "settings", "unset it to use the GPUs", "%s turns offloading off",
                reading.values.devices.none ? "ULMS_DEVICES" : "ULMS_OFFLOAD");
    if (reading.values.skip)
        finding(GRADE_NOTE, "settings", NULL, "ULMS_SKIP keeps %s on the CPU", reading.values.skip);
    if (reading.values.devices.none)
        setenv("ULMS_DEVICES", "all", 1);
    reading_clear(&reading);
    /* The checks that follow force the route, and need not repeat the warnings. */
    setenv("ULMS_OFFLOAD", "always", 1);
    setenv("ULMS_SKIP", "none", 1);
    setenv("ULMS_LOG_LEVEL", "ERROR", 1);
}

static void check_loader(void)
{
    if (!loader_survey_succeeded())
        finding(GRADE_PROBLEM, "loader",
                "use ULMS_OFFLOAD=never for a program that hangs while it loads a library",
                "the locks of this C library's loader were not found, so a large call from a library's "
                "constructor can hang");
}

static void check_large_blocks(const struct settings *settings)
{
    real_allocator = (struct allocator){malloc, .free = free, .malloc_usable_size = malloc_usable_size};
    const char *obstacle = settings->host_tuning ? large_blocks_begin() : "ULMS_HOST_TUNING is off";
    if (obstacle)
        finding(GRADE_NOTE, "memory", NULL, "freed matrices are not reused, which costs NumPy time: %s",
                obstacle);
    else
        finding(GRADE_OK, "memory", NULL, "freed matrices can be reused");
}

static void check_residence(const struct settings *settings)
{
    const char *obstacle = !settings->resident      ? "ULMS_RESIDENT is off"
                           : settings->reproducible ? "ULMS_REPRODUCIBLE is on"
                                                    : watch_obstacle((struct byte_range){0});
    if (obstacle)
        finding(GRADE_NOTE, "resident", NULL, "matrices do not stay on the GPU between calls: %s", obstacle);
    else
        finding(GRADE_OK, "resident", NULL, "matrices can stay on the GPU between calls");
}

static bool check_back_end(void)
{
    char cause[PATH_MAX] = "";
    if (loader_open_back_end(false, cause, sizeof cause))
        return true;
    finding(GRADE_PROBLEM, "back end",
            "install CUDA 12 or 13 and build ULMS again; until then every call stays on the CPU, whatever "
            "the driver",
            "%s", cause);
    return false;
}

static bool check_driver(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    int (*get_version)(int *) = driver ? (int (*)(int *))dlsym(driver, "cuDriverGetVersion") : NULL;
    int version = 0;
    if (!get_version || get_version(&version) != 0) {
        finding(GRADE_PROBLEM, "driver",
                "install NVIDIA's driver, or start the container with its GPUs (--gpus all); until then "
                "every call stays on the CPU",
                "no NVIDIA driver (libcuda.so.1), so no GPU");
        return false;
    }
    bool recent = version >= OLDEST_DRIVER;
    finding(recent ? GRADE_OK : GRADE_PROBLEM, "driver", recent ? NULL : "update it to release 525 or later",
            "supports CUDA %d.%d", version / 1000, version % 1000 / 10);
    return recent;
}

static int find_cublas(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    return strstr(object->dlpi_name, "/libcublas.so") && realpath(object->dlpi_name, path);
}

/* These are loaded when first needed; they usually lie beside cuBLAS, or in a sibling wheel. */
static void check_companion(const char *cublas, const char *name, const char *file)
{
    static const char *const places[] = {".", "../../*/lib"};
    bool found = false;
    for (size_t i = 0; i < sizeof places / sizeof *places && !found; i++) {
        char pattern[2 * PATH_MAX];
        snprintf(pattern, sizeof pattern, "%.*s/%s/%s.so.*", (int)(strrchr(cublas, '/') - cublas), cublas,
                 places[i], file);
        glob_t matches;
        found = glob(pattern, 0, NULL, &matches) == 0;
        globfree(&matches);
    }
    finding(found ? GRADE_OK : GRADE_NOTE, name, found ? NULL : "install it, or its routines stay on the CPU",
            "%s beside cuBLAS", found ? "found" : "not found");
}

static void check_fp64(const struct settings *settings, const struct engine *engine, int gpu)
{
    const char *trouble;
    const struct machine *machine = started_machine(&trouble);
    const struct device_properties *card = &engine->gpus[gpu].properties;
    bool forced = settings->fp64 == FP64_EMULATED, weak = card->single_to_double_ratio >= WEAK_FP64_RATIO;
    if (!machine || !(forced || weak || machine->gpus[gpu].processor.emulated_from))
        return;
    const struct processor *processor = &machine->gpus[gpu].processor;
    const char *obstacle = why_no_emulation(engine, gpu);
    if (obstacle)
        finding(forced ? GRADE_PROBLEM : GRADE_NOTE, "FP64", forced ? "unset ULMS_FP64" : NULL,
                "cannot be emulated: %s", obstacle);
    else if (processor->emulated_from)
        finding(GRADE_OK, "FP64", NULL, "emulated in products with sides of %d or more",
                (int)processor->emulated_from);
    else if (settings->fp64 == FP64_NATIVE)
        finding(GRADE_NOTE, "FP64", NULL, "ULMS_FP64 turns emulation off");
    else if (emulation_was_measured(processor))
        finding(GRADE_OK, "FP64", NULL, "native: calibration found emulation %s",
                emulation_is_accurate(processor) ? "no quicker" : "less accurate");
    else
        finding(GRADE_NOTE, "FP64",
                "run ulms-calibrate, which turns emulation on if it is quicker and as accurate",
                "this card is %d times slower in double precision than in single",
                card->single_to_double_ratio);
}

static bool check_gpus(const struct settings *settings)
{
    const struct engine *engine = started_engine();
    if (!engine) {
        finding(GRADE_PROBLEM, "GPU",
                settings->devices.simulated ? "unset ULMS_DEVICES"
                                            : "check nvidia-smi, CUDA_VISIBLE_DEVICES and ULMS_DEVICES; "
                                              "ULMS needs CUDA libraries that suit the driver and the card: "
                                              "the wheel's extra cu12 or cu13, or a toolkit in CUDA_HOME",
                "%s", engine_trouble());
        return false;
    }
    for (int gpu = 0; gpu < engine->gpu_count; gpu++) {
        const struct device_properties *card = &engine->gpus[gpu].properties;
        finding(GRADE_OK, "GPU", NULL, "%d: %s, %.1f GiB%s", card->card, card->name,
                (double)card->memory_bytes / (1 << 30), card->simulated ? " (simulated)" : "");
        check_fp64(settings, engine, gpu);
    }
    char cublas[PATH_MAX];
    if (dl_iterate_phdr(find_cublas, cublas)) {
        finding(GRADE_OK, "cuBLAS", NULL, "%s", cublas);
        check_companion(cublas, "cuSOLVER", "libcusolver");
        check_companion(cublas, "cuSPARSE", "libcusparse");
    }
    return true;
}

static void check_profile(const struct settings *settings)
{
    struct profile_status profile = machine_profile_status(settings);
    if (*profile.problem)
        finding(GRADE_PROBLEM, "profile", "remove the file or unset ULMS_PROFILE, then run ulms-calibrate",
                "%s: %s", profile.path, profile.problem);
    else if (profile.found)
        finding(GRADE_OK, "profile", NULL, "%s", profile.path);
    else
        finding(GRADE_NOTE, "profile", "optional: ulms-calibrate measures this machine",
                "none stored; built-in estimates decide the routes");
}

static void check_cpu_blas(const struct settings *settings)
{
    struct trial plain = trial_run(CHECKED_ORDER, 0, false);
    if (plain.finished && plain.correct)
        finding(GRADE_OK, "CPU BLAS", NULL, "%s, %.0f GFLOP/s", plain.blas,
                2e-9 * CHECKED_ORDER * CHECKED_ORDER * CHECKED_ORDER / plain.best_seconds);
    else
        finding(GRADE_PROBLEM, "CPU BLAS", "install OpenBLAS (libopenblas0)", "the system's BLAS %s",
                plain.finished ? "gave a wrong result" : "could not be run");
    if (!settings->cpu_blas)
        return;
    void *chosen = dlopen(settings->cpu_blas, RTLD_LAZY | RTLD_LOCAL);
    if (chosen && (dlsym(chosen, "dgemm_") || dlsym(chosen, "dgemm_64_")))
        finding(GRADE_NOTE, "CPU BLAS", NULL, "under ULMS, %s takes its place", settings->cpu_blas);
    else
        finding(GRADE_PROBLEM, "CPU BLAS", "correct or unset ULMS_CPU_BLAS", "%s", dlerror());
}

static void check_product(bool have_gpu)
{
    static const char debug[] = "'ulms bench --log-level=debug --offload=always 700' shows the details";
    struct trial ulms = trial_run(CHECKED_ORDER, 0, true);
    if (!ulms.finished || !ulms.correct)
        finding(GRADE_PROBLEM, "product", debug, "dgemm under ULMS %s",
                ulms.finished ? "gave a wrong result" : "did not finish");
    else if (have_gpu && (ulms.gpu_calls == 0 || ulms.recovered_calls > 0))
        finding(GRADE_PROBLEM, "product", debug, "dgemm is correct, but ran on the CPU: %s",
                ulms.recovered_calls ? "the device failed" : ulms.reason);
    else
        finding(GRADE_OK, "product", NULL, "dgemm is correct on the %s",
                ulms.gpu_calls == 0 ? "CPU"
                : ulms.simulated    ? "simulated GPU"
                                    : "GPU");
}

static void check_machine(void)
{
    check_settings();
    const struct settings *settings = settings_get();
    if (library_path())
        finding(GRADE_OK, "library", NULL, "%s", library_path());
    else
        finding(GRADE_PROBLEM, "library", "build or install ULMS again",
                "libulms.so is not near this command");
    check_loader();
    check_large_blocks(settings);
    check_residence(settings);
    bool have_gpu =
        (settings->devices.simulated || (check_back_end() && check_driver())) && check_gpus(settings);
    check_profile(settings);
    if (!sample_path()) {
        finding(GRADE_PROBLEM, "product", NULL, NO_SAMPLE);
        return;
    }
    check_cpu_blas(settings);
    if (library_path())
        check_product(have_gpu);
}

int doctor_main(int argc, char **argv)
{
    int first = 1;
    while (first < argc && argv[first][0] == '-') {
        if (asks_for_help(argv[first])) {
            fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        if (strcmp(argv[first], "--") == 0) {
            first++;
            break;
        }
        /* As when `run` is replaced by `doctor`. */
        int used = strcmp(argv[first], "--report") == 0 ? 1 : take_setting("doctor", help, argv + first);
        if (!used)
            return STATUS_USAGE;
        first += used;
    }
    check_machine();
    /* Further arguments are the program's own. */
    if (first < argc) {
        struct reach_verdict verdict = reach_judge(argv[first]);
        finding(verdict.reach == REACH_YES  ? GRADE_OK
                : verdict.reach == REACH_NO ? GRADE_PROBLEM
                                            : GRADE_NOTE,
                "program", verdict.advice, "%s: %s", argv[first], verdict.finding);
    }
    printf("\n%d problem%s\n", problems, problems == 1 ? "" : "s");
    return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}
