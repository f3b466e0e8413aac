#include "perfdb/model/emulation.h"

#include "perfdb/model/measured.h"

/* Until it is measured: published rates are near a quarter of single precision's, with a fixed mantissa. */
static const double share_of_single = 0.2, half_rate_side = 256, launch_seconds = 100e-6;
/* A smaller gain may be noise, and is not worth the workspace. */
static const double least_gain = 1.2;

const char *emulation_sample(enum element element, bool emulated)
{
    static const char *const names[2][2] = {{"dgemm_native", "dgemm_emulated"},
                                            {"zgemm_native", "zgemm_emulated"}};
    return names[element_is_complex(element)][emulated];
}

static double cube_seconds(const struct processor *gpu, enum element element, bool emulated, double side,
                           double flops)
{
    return measured_seconds(gpu, emulation_sample(element, emulated), (double[SAMPLE_SIZES]){side}, flops);
}

double emulated_seconds(const struct processor *gpu, const struct call *call)
{
    /* Converting the operands weighs as much in a cube of this side. */
    double side = 3 / (1 / (double)call->m + 1 / (double)call->n + 1 / (double)call->k),
           flops = call_flops(call);
    double measured = side >= LEAST_EMULATED_SIDE ? cube_seconds(gpu, call->element, true, side, flops) : 0;
    return measured > 0 ? measured
                        : launch_seconds +
                              flops * (1 + half_rate_side / side) / (share_of_single * gpu->flops[ELEMENT_S]);
}

bool emulation_was_measured(const struct processor *gpu)
{
    return measured_setup_seconds(gpu, EMULATION_ERROR_SAMPLE, 0) > 0;
}

bool emulation_is_accurate(const struct processor *gpu)
{
    return emulation_was_measured(gpu) && measured_setup_seconds(gpu, EMULATION_ERROR_SAMPLE, 0) <= 1;
}

static bool is_quicker(const struct processor *gpu, enum element element, double side)
{
    double emulated = cube_seconds(gpu, element, true, side, 1);
    return emulated > 0 && least_gain * emulated < cube_seconds(gpu, element, false, side, 1);
}

int64_t emulation_pays_from(const struct processor *gpu)
{
    int64_t least = 0;
    for (int side = LARGEST_EMULATED_SIDE;
         side >= LEAST_EMULATED_SIDE && is_quicker(gpu, ELEMENT_D, side) && is_quicker(gpu, ELEMENT_Z, side);
         side /= 2)
        least = side;
    return emulation_is_accurate(gpu) ? least : 0;
}
