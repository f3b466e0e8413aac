/* ulms-calibrate: measures the machine and stores its profile. */
#include "devmem/process/threads.h"
#include "microbench/timing/calibration.h"
#include "tools/calibrate/destination.h"
#include "tools/calibrate/options.h"
#include "tools/calibrate/progress.h"
#include "tools/calibrate/summary.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};
static pid_t main_process;

/* No file is touched before the end, so there is nothing to undo. */
static void on_interrupt(int number)
{
    static const char message[] = "\nulms-calibrate: interrupted; the profile is unchanged\n";
    if (getpid() == main_process)
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_interrupts(void (*handler)(int))
{
    main_process = getpid();
    for (size_t i = 0; i < sizeof interrupts / sizeof *interrupts; i++) {
        /* nohup's choice stands. */
        if (signal(interrupts[i], handler) == SIG_IGN && interrupts[i] == SIGHUP)
            signal(SIGHUP, SIG_IGN);
    }
}

static void complain(const char *device, const char *routine, const char *cause)
{
    progress_clear();
    fprintf(stderr, "ulms-calibrate: %s: cannot measure %s: %s\n", device, routine, cause);
}

static int show(const struct destination *destination)
{
    static struct profile profile;
    char problem[PROFILE_PROBLEM_BYTES];
    enum profile_verdict verdict = profile_load(destination->path, NULL, &profile, problem);
    if (verdict != PROFILE_GOOD) {
        fprintf(stderr, "ulms-calibrate: cannot show %s: %s\n", destination->path,
                verdict == PROFILE_MISSING ? "there is no such profile; ulms-calibrate --quick makes one"
                                           : problem);
        return EXIT_FAILURE;
    }
    printf("Profile: %s\n", destination->path);
    summary_print(&profile);
    if (!profile_suits(&profile, destination->hardware))
        printf("\nThis machine is %s, so programs here would not use this profile.\n", destination->hardware);
    if (fflush(stdout) == 0)
        return EXIT_SUCCESS;
    perror("ulms-calibrate: cannot write the summary");
    return EXIT_FAILURE;
}

static bool save(const struct destination *destination, const struct calibration *calibration, double seconds)
{
    static struct profile merged;
    if (!destination_update(destination, &calibration->profile, &merged))
        return false;
    summary_print(&merged);
    printf("\nSaved %d measurements, made in %.0f s, to %s\n", calibration->measurements, seconds,
           destination->path);
    if (calibration->failures > 0)
        printf("%d failed, as reported above; earlier or built-in figures stand in for them.\n",
               calibration->failures);
    if (strcmp(destination->path, destination->default_path) != 0)
        puts("Programs use this profile when ULMS_PROFILE names it.");
    return true;
}

static int calibrate(const struct options *options, const struct destination *destination)
{
    static struct calibration calibration = {.progress = progress_show, .complain = complain};
    char *csv = NULL;
    size_t csv_length = 0;
    calibration.kernels = options->kernels;
    calibration.seconds = options->seconds;
    calibration.csv = open_memstream(&csv, &csv_length);

    handle_interrupts(on_interrupt);
    double start = clock_seconds();
    const char *trouble = calibration.csv ? calibration_run(&calibration) : "out of memory";
    progress_clear();
    if (calibration.csv)
        fclose(calibration.csv);
    bool done = !trouble;
    if (trouble) {
        fprintf(stderr, "ulms-calibrate: nothing was measured: %s\n", trouble);
    } else {
        /* Saving takes a moment, and an interrupt then could only leave a stray file. */
        handle_interrupts(SIG_IGN);
        done = save(destination, &calibration, clock_seconds() - start);
        handle_interrupts(SIG_DFL);
        fflush(stdout);
        done &= !options->csv || destination_write_csv(options->csv, csv, csv_length);
    }
    free(csv);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static struct destination destination;
    struct options options = options_parse(argc, argv);
    if (!destination_find(options.output, options.show, &destination))
        return EXIT_FAILURE;
    if (options.show)
        return show(&destination);
    return destination_prepare(&destination, options.csv) ? calibrate(&options, &destination) : EXIT_FAILURE;
}
