/* For libFuzzer: whatever is accepted as a profile gives usable times, and is accepted again once written. */
#include "perfdb/profile/format.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_times(const struct processor *processor)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        struct call call = call_of_shape(family, ELEMENT_Z, 300, 5000, 70);
        double seconds = kernel_seconds(processor, &call);
        require(seconds > 0 && __builtin_isfinite(seconds));
    }
    double seconds = measured_seconds(processor, "dgetrf", (double[SAMPLE_SIZES]){2000}, 5e9);
    require(seconds >= 0 && __builtin_isfinite(seconds));
}

static void check_accepted(struct profile *profile)
{
    static struct machine machine;
    profile_machine(profile, &machine);
    check_times(&machine.host.processor);
    for (int g = 0; g < machine.gpu_count; g++)
        check_times(&machine.gpus[g].processor);
    machine_detach(&machine);

    char *text = NULL, problem[PROFILE_PROBLEM_BYTES];
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    profile_print(profile, out);
    fclose(out);
    profile_clear(profile);
    require(profile_parse(text, length, profile, problem) == PROFILE_GOOD);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct profile profile;
    char *text = calloc(1, size + 1), problem[PROFILE_PROBLEM_BYTES];
    memcpy(text, data, size);
    if (profile_parse(text, size, &profile, problem) == PROFILE_GOOD)
        check_accepted(&profile);
    else
        require(problem[0] != '\0');
    profile_clear(&profile);
    free(text);
    return 0;
}
