#include "perfdb/builtin/lapack.h"

#include "perfdb/model/arithmetic.h"

/* How a factorization's time grows. A CPU is held up by work that grows with the elements, such as panels,
 * and by the share of the operations that further threads do not speed up; a GPU by a chain of small kernels
 * for each column. Stored profiles hold times relative to these figures, so only `cpu_share` may change. */
struct growth {
    const char *real_name, *complex_name;
    double long_flops, cube_flops;         /* times long side x order^2, and times order^3 */
    double cpu_efficiency, gpu_efficiency; /* against gemm; the CPU's on one thread */
    double cpu_serial_share;
    double cpu_element_seconds, gpu_element_seconds, gpu_column_seconds;
    double gpu_passes, gpu_passes_per_column; /* over the matrix */
    bool iterates;                            /* on the square part of a long matrix only */
    /* What an uncalibrated CPU is taken to need for the operations: less than OpenBLAS has been seen to,
     * since doubt must keep a call on the CPU. */
    double cpu_share;
};

// clang-format off
static const struct growth growths[ALGORITHM_COUNT] = {
    /*                                                       flops        efficiency serial seconds per            GPU passes   iterates
     *                                                       long cube    CPU  GPU         element         column  all  column         share */
    [ALGORITHM_GETRF] = {"getrf", "getrf",                   1, -1.0 / 3, 0.7, 0.6,  0.05, 4e-9,   0,      3.2e-6, 64,  0,       false, 0.55},
    [ALGORITHM_POTRF] = {"potrf", "potrf",                   0,  1.0 / 3, 0.7, 0.6,  0.06, 2.5e-9, 0,      0.7e-6, 0,   0,       false, 0.45},
    [ALGORITHM_POTRI] = {"potri", "potri",                   0,  2.0 / 3, 0.7, 0.25, 0.06, 3.5e-9, 0,      3e-6,   0,   0,       false, 0.5},
    [ALGORITHM_SYTRF] = {"sytrf", "sytrf",                   0,  1.0 / 3, 0.7, 0.3,  0.3,  8e-9,   0,      42e-6,  0,   0,       false, 0.7},
    [ALGORITHM_GEQRF] = {"geqrf", "geqrf",                   2, -2.0 / 3, 0.8, 0.6,  0.5,  9e-9,   0,      4e-6,   64,  0,       false, 0.4},
    [ALGORITHM_ORGQR] = {"orgqr", "ungqr",                   2, -2.0 / 3, 0.8, 0.6,  0.5,  6e-9,   0,      1.5e-6, 16,  0,       false, 0.4},
    [ALGORITHM_SYEVD] = {"syevd", "heevd",                   0,  4,       0.8, 0.6,  0.6,  70e-9,  0,      18e-6,  0,   1.0 / 6, true,  0.35},
    [ALGORITHM_GESVD] = {"gesvd", "gesvd",                   6,  6,       0.8, 0.05, 0.6,  160e-9, 150e-9, 60e-6,  64,  1,       true,  0.4},
    [ALGORITHM_GESDD] = {"gesdd", "gesdd",                   6,  6,       0.8, 0.12, 0.6,  160e-9, 0,      45e-6,  128, 0,       true,  0.4},
    [ALGORITHM_GEEV]  = {"geev",  "geev",                    0,  15,      0.8, 0.6,  0.6,  600e-9, 60e-9,  280e-6, 0,   1.0 / 3, true,  0.5},
    [ALGORITHM_EIGENVALUES] =
                        {"syevd_values", "heevd_values",     0,  4.0 / 3, 0.7, 0.6,  0.8,  40e-9,  0,      16e-6,  0,   1.0 / 6, true,  0.35},
    [ALGORITHM_SINGULAR_VALUES] =
                        {"gesdd_values", "gesdd_values",     2,  2.0 / 3, 0.4, 0.3,  0.9,  80e-9,  15e-9,  40e-6,  64,  1,       true,  0.4},
    [ALGORITHM_GEEV_VALUES] =
                        {"geev_values", "geev_values",       0,  8,       0.8, 0.6,  0.6,  400e-9, 60e-9,  280e-6, 0,   1.0 / 3, true,  0.5},
    [ALGORITHM_LEVEL2] = {"level2", "level2",                0,  0,       1,   1,    0,    0.1e-9, 0,      0,      1,   0,       false, 1},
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
    const struct growth *growth = &growths[factoring->algorithm];
    double m = (double)factoring->m, n = (double)factoring->n, k = (double)factoring->k;
    double order = lesser(m, n), length = greater(m, n);
    double flops = (growth->long_flops * length + growth->cube_flops * order) * order * order;
    if (factoring->algorithm == ALGORITHM_ORGQR)
        flops *= k / order;
    else if (k > order)
        flops += 4 * length * (k - order) * order;
    double weight = element_is_complex(factoring->element) ? 2 : 1;
    double peak_seconds = weight * weight * flops / processor->flops[factoring->element];
    if (!is_gpu(processor)) {
        double elements = order * order + (length - order) * order * (growth->iterates ? 0.1 : 1);
        double idling = growth->cpu_serial_share * (processor->threads - 1);
        return share * peak_seconds * (1 / growth->cpu_efficiency + idling) +
               weight * elements * growth->cpu_element_seconds;
    }
    double bytes = length * order * (double)element_size(factoring->element);
    return peak_seconds / growth->gpu_efficiency + order * order * growth->gpu_element_seconds +
           (order + 16) * growth->gpu_column_seconds +
           bytes * (lesser(growth->gpu_passes, 2 * order) + growth->gpu_passes_per_column * order) /
               processor->bandwidth;
}

struct sample factoring_sample(const struct factoring *factoring, bool on_gpu)
{
    /* Work is the modelled time on a fixed processor, so it has the right shape beyond the measured sizes. */
    static const struct processor typical[] = {{.flops = {2e12, 1e12, 2e12, 1e12}, .threads = 16},
                                               {.flops = {5e13, 5e13, 5e13, 5e13}, .bandwidth = 2.5e12}};
    const struct growth *growth = &growths[factoring->algorithm];
    struct sample sample = {.name = {"sdcz"[factoring->element]},
                            .size = {(double)smaller(factoring->m, factoring->n)},
                            .work = 1e12 * formula_seconds(&typical[on_gpu], factoring, 1)};
    const char *name = element_is_complex(factoring->element) ? growth->complex_name : growth->real_name;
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
    return formula_seconds(processor, factoring, growths[factoring->algorithm].cpu_share);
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
