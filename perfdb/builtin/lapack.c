#include "perfdb/builtin/lapack.h"

#include "perfdb/model/arithmetic.h"

// clang-format off
const struct step_row step_rows[SOLVER_STEP_COUNT] = {
    [STEP_GETRF] = {"getrf", .failure = "singular", .calibration = ON_ANY_MATRIX, .long_flops = 1,
        .cube_flops = -1.0 / 3,
        .cpu = {.efficiency = 0.7, .serial_share = 0.05, .element_seconds = 4e-9, .uncalibrated = 0.55},
        .gpu = {.efficiency = 0.6, .column_seconds = 3.2e-6, .passes = 64}},
    [STEP_POTRF] = {"potrf", .failure = "not positive definite", .calibration = ON_DEFINITE_MATRIX,
        .cube_flops = 1.0 / 3,
        .cpu = {.efficiency = 0.7, .serial_share = 0.06, .element_seconds = 2.5e-9, .uncalibrated = 0.45},
        .gpu = {.efficiency = 0.6, .column_seconds = 0.7e-6}},
    [STEP_INVERSE] = {"potri", .failure = "singular", .calibration = ON_DEFINITE_MATRIX,
        .cube_flops = 2.0 / 3,
        .cpu = {.efficiency = 0.7, .serial_share = 0.06, .element_seconds = 3.5e-9, .uncalibrated = 0.5},
        .gpu = {.efficiency = 0.25, .column_seconds = 3e-6}},
    [STEP_SYTRF] = {"sytrf", .failure = "singular", .calibration = ON_ANY_MATRIX, .cube_flops = 1.0 / 3,
        .cpu = {.efficiency = 0.7, .serial_share = 0.3, .element_seconds = 8e-9, .uncalibrated = 0.7},
        .gpu = {.efficiency = 0.3, .column_seconds = 42e-6}},
    [STEP_GEQRF] = {"geqrf", .failure = "cuSOLVER gave up", .calibration = ON_ANY_MATRIX, .long_flops = 2,
        .cube_flops = -2.0 / 3,
        .cpu = {.efficiency = 0.8, .serial_share = 0.5, .element_seconds = 9e-9, .uncalibrated = 0.4},
        .gpu = {.efficiency = 0.6, .column_seconds = 4e-6, .passes = 64}},
    [CPU_ORGQR] = {"orgqr", "ungqr", .calibration = ON_REFLECTORS, .long_flops = 2, .cube_flops = -2.0 / 3,
        .cpu = {.efficiency = 0.8, .serial_share = 0.5, .element_seconds = 6e-9, .uncalibrated = 0.4},
        .gpu = {.efficiency = 0.6, .column_seconds = 1.5e-6, .passes = 16}},
    [STEP_SYEVD] = {"syevd", "heevd", .failure = "no convergence", .calibration = ON_ANY_MATRIX,
        .cube_flops = 4, .iterates = true,
        .cpu = {.efficiency = 0.8, .serial_share = 0.6, .element_seconds = 70e-9, .uncalibrated = 0.35},
        .gpu = {.efficiency = 0.6, .column_seconds = 18e-6, .column_passes = 1.0 / 6}},
    [STEP_GESVD] = {"gesvd", .failure = "no convergence", .long_flops = 6, .cube_flops = 6, .iterates = true,
        .cpu = {.efficiency = 0.8, .serial_share = 0.6, .element_seconds = 160e-9, .uncalibrated = 0.4},
        .gpu = {.efficiency = 0.05, .element_seconds = 150e-9, .column_seconds = 60e-6, .passes = 64, .column_passes = 1}},
    [STEP_POLAR_SVD] = {"gesdd", .failure = "numerically singular", .calibration = ON_ANY_MATRIX,
        .long_flops = 6, .cube_flops = 6, .iterates = true,
        .cpu = {.efficiency = 0.8, .serial_share = 0.6, .element_seconds = 160e-9, .uncalibrated = 0.4},
        .gpu = {.efficiency = 0.12, .column_seconds = 45e-6, .passes = 128}},
    [STEP_GEEV] = {"geev", .failure = "no convergence", .calibration = ON_ANY_MATRIX, .cube_flops = 15,
        .iterates = true,
        .cpu = {.efficiency = 0.8, .serial_share = 0.6, .element_seconds = 600e-9, .uncalibrated = 0.5},
        .gpu = {.efficiency = 0.6, .element_seconds = 60e-9, .column_seconds = 280e-6, .column_passes = 1.0 / 3}},
    [CPU_EIGENVALUES] = {"syevd_values", "heevd_values", .calibration = ON_ANY_MATRIX, .cube_flops = 4.0 / 3,
        .iterates = true,
        .cpu = {.efficiency = 0.7, .serial_share = 0.8, .element_seconds = 40e-9, .uncalibrated = 0.35},
        .gpu = {.efficiency = 0.6, .column_seconds = 16e-6, .column_passes = 1.0 / 6}},
    [CPU_SINGULAR_VALUES] = {"gesdd_values", .calibration = ON_ANY_MATRIX, .long_flops = 2,
        .cube_flops = 2.0 / 3, .iterates = true,
        .cpu = {.efficiency = 0.4, .serial_share = 0.9, .element_seconds = 80e-9, .uncalibrated = 0.4},
        .gpu = {.efficiency = 0.3, .element_seconds = 15e-9, .column_seconds = 40e-6, .passes = 64, .column_passes = 1}},
    [CPU_GEEV_VALUES] = {"geev_values", .calibration = ON_ANY_MATRIX, .cube_flops = 8, .iterates = true,
        .cpu = {.efficiency = 0.8, .serial_share = 0.6, .element_seconds = 400e-9, .uncalibrated = 0.5},
        .gpu = {.efficiency = 0.6, .element_seconds = 60e-9, .column_seconds = 280e-6, .column_passes = 1.0 / 3}},
    [CPU_LEVEL2] = {"level2", .cpu = {.efficiency = 1, .element_seconds = 0.1e-9, .uncalibrated = 1}},
};
// clang-format on

static bool is_gpu(const struct processor *processor)
{
    return processor->threads == 0;
}

/* `share` multiplies the time of a CPU's operations. */
static double formula_seconds(const struct processor *processor, const struct factoring *factoring,
                              double share)
{
    const struct step_row *row = &step_rows[factoring->kind];
    double m = (double)factoring->m, n = (double)factoring->n, k = (double)factoring->k;
    double order = lesser(m, n), length = greater(m, n);
    double flops = (row->long_flops * length + row->cube_flops * order) * order * order;
    if (factoring->kind == CPU_ORGQR)
        flops *= k / order;
    else if (k > order)
        flops += 4 * length * (k - order) * order;
    double weight = element_is_complex(factoring->element) ? 2 : 1;
    double peak_seconds = weight * weight * flops / processor->flops[factoring->element];
    if (!is_gpu(processor)) {
        double elements = order * order + (length - order) * order * (row->iterates ? 0.1 : 1);
        double idling = row->cpu.serial_share * (processor->threads - 1);
        return share * peak_seconds * (1 / row->cpu.efficiency + idling) +
               weight * elements * row->cpu.element_seconds;
    }
    double bytes = length * order * (double)element_size(factoring->element);
    return peak_seconds / row->gpu.efficiency + order * order * row->gpu.element_seconds +
           (order + 16) * row->gpu.column_seconds +
           bytes * (lesser(row->gpu.passes, 2 * order) + row->gpu.column_passes * order) /
               processor->bandwidth;
}

struct sample factoring_sample(const struct factoring *factoring, bool on_gpu)
{
    /* Work is the modelled time on a fixed processor, so it has the right shape beyond the measured sizes. */
    static const struct processor typical[] = {{.flops = {2e12, 1e12, 2e12, 1e12}, .threads = 16},
                                               {.flops = {5e13, 5e13, 5e13, 5e13}, .bandwidth = 2.5e12}};
    const struct step_row *row = &step_rows[factoring->kind];
    struct sample sample = {.name = {"sdcz"[factoring->element]},
                            .size = {(double)smaller(factoring->m, factoring->n)},
                            .work = 1e12 * formula_seconds(&typical[on_gpu], factoring, 1)};
    const char *name =
        element_is_complex(factoring->element) && row->complex_name ? row->complex_name : row->name;
    memcpy(sample.name + 1, name, strlen(name));
    return sample;
}

static double calibrated_seconds(const struct processor *processor, const struct factoring *factoring)
{
    if (!processor->measured)
        return 0;
    struct sample sample = factoring_sample(factoring, is_gpu(processor));
    return measured_seconds(processor, sample.name, sample.size, sample.work);
}

double factoring_seconds(const struct processor *processor, const struct factoring *factoring)
{
    double measured = calibrated_seconds(processor, factoring);
    if (measured > 0)
        return measured;
    /* A quick calibration has time for double precision only; the others miss the model as it does. */
    struct factoring twin = *factoring;
    twin.element = ELEMENT_D;
    measured = calibrated_seconds(processor, &twin);
    if (measured > 0)
        return formula_seconds(processor, factoring, 1) * measured / formula_seconds(processor, &twin, 1);
    return formula_seconds(processor, factoring, step_rows[factoring->kind].cpu.uncalibrated);
}

static const double launch_seconds = 6e-6, round_trip_seconds = 25e-6, small_copy_rate = 10e9;

double array_step_seconds(const struct processor *gpu, const struct step *step)
{
    const double interchange_row_seconds = 0.14e-6, interchange_passes = 60;
    double bytes = (double)step->m * (double)step->n * (double)element_size(step->element);
    switch (step->kind) {
    case STEP_PUT:
    case STEP_GET:
        return round_trip_seconds + bytes / small_copy_rate;
    case STEP_LARGEST:
        return 3 * round_trip_seconds;
    case STEP_SWAP:
        return (double)step->m * launch_seconds;
    case STEP_INTERCHANGE:
        return (double)step->k * interchange_row_seconds + interchange_passes * bytes / gpu->bandwidth;
    default:
        return launch_seconds + 2 * bytes / gpu->bandwidth;
    }
}

double thin_kernel_seconds(const struct processor *gpu, const struct call *call)
{
    const double row_seconds = call->family != FAMILY_TRSM ? 0.01e-6 : call->n == 1 ? 0.08e-6 : 0.3e-6;
    double bytes = (double)call->m * (double)call->k * (double)element_size(call->element);
    return launch_seconds + bytes / gpu->bandwidth + (double)smaller(call->m, call->k) * row_seconds;
}
