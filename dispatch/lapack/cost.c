#include "dispatch/lapack/cost.h"

#include "dispatch/execute/move.h"
#include "perfdb/model/arithmetic.h"

/* What a factorization costs beyond its operations. A CPU is held up by work that grows with the elements,
 * such as panels, and by the share of the operations that further threads do not speed up; a GPU by a chain
 * of small kernels for each column. The CPU's figures are those of the reference algorithms on a good BLAS,
 * as in OpenBLAS, and err on the quick side. */
struct habits {
    enum lapack_routine routine;
    const char *suffix;
    double long_flops, cube_flops;         /* times long side x order^2, and times order^3 */
    double cpu_efficiency, gpu_efficiency; /* against gemm; the CPU's on one thread */
    double cpu_serial_share;
    double cpu_element_seconds, gpu_element_seconds, gpu_column_seconds;
    double gpu_passes, gpu_passes_per_column; /* over the matrix */
};

/* What a vendor's own factorizations take of that time, or of OpenBLAS's calibrated one. */
static const double tuned_share = 0.4;

enum { EIGENVALUES = STEP_FACTORING_COUNT, SINGULAR_VALUES };

// clang-format off
static const struct habits habits_table[] = {
    /*                                            flops        efficiency serial seconds per             GPU passes
     *                                            long cube    CPU  GPU          element         column  all  per column */
    [STEP_GETRF]      = {LAPACK_GETRF, "",        1, -1.0 / 3, 0.7, 0.6,  0.05,  4e-9,   0,      3.2e-6, 64,  0},
    [STEP_POTRF]      = {LAPACK_POTRF, "",        0,  1.0 / 3, 0.7, 0.6,  0.06,  2.5e-9, 0,      0.7e-6, 0,   0},
    [STEP_POTRI]      = {LAPACK_POTRI, "",        0,  2.0 / 3, 0.7, 0.25, 0.06,  3.5e-9, 0,      3e-6,   0,   0},
    [STEP_GEQRF]      = {LAPACK_GEQRF, "",        2, -2.0 / 3, 0.8, 0.6,  0.5,   9e-9,   0,      4e-6,   64,  0},
    [STEP_ORGQR]      = {LAPACK_ORGQR, "",        2, -2.0 / 3, 0.8, 0.6,  0.5,   6e-9,   0,      1.5e-6, 16,  0},
    [STEP_SYEVD]      = {LAPACK_SYEVD, "",        0,  4,       0.8, 0.6,  0.6,   70e-9,  0,      18e-6,  0,   1.0 / 6},
    [STEP_GESVD]      = {LAPACK_GESVD, "",        6,  6,       0.8, 0.05, 0.6,   160e-9, 150e-9, 60e-6,  64,  1},
    [STEP_POLAR_SVD]  = {LAPACK_GESDD, "",        6,  6,       0.8, 0.12, 0.6,   160e-9, 0,      45e-6,  128, 0},
    [EIGENVALUES]     = {LAPACK_SYEVD, "_values", 0,  4.0 / 3, 0.7, 0.6,  0.8,   40e-9,  0,      16e-6,  0,   1.0 / 6},
    [SINGULAR_VALUES] = {LAPACK_GESDD, "_values", 2,  2.0 / 3, 0.4, 0.3,  0.9,   80e-9,  15e-9,  40e-6,  64,  1},
};
// clang-format on

static const struct habits *habits_of(const struct step *step)
{
    if (step->job == 'N')
        return &habits_table[step->kind == STEP_SYEVD ? EIGENVALUES : SINGULAR_VALUES];
    return &habits_table[step->kind];
}

static double order_of(const struct step *step)
{
    return lesser((double)step->m, (double)step->n);
}

static double modelled_step_seconds(const struct processor *processor, const struct step *step, bool on_gpu)
{
    const struct habits *habits = habits_of(step);
    double order = order_of(step), length = greater((double)step->m, (double)step->n);
    double flops = (habits->long_flops * length + habits->cube_flops * order) * order * order;
    if (step->kind == STEP_ORGQR)
        flops *= (double)step->k / order;
    if (step->job == 'A')
        flops += 4 * length * (length - order) * order;
    double weight = element_is_complex(step->element) ? 2 : 1;
    double peak_seconds = weight * weight * flops / processor->flops[step->element];
    double bytes = length * order * (double)element_size(step->element);
    if (!on_gpu) {
        /* Only the square part of a long matrix is iterated on. */
        double elements = order * order + (length - order) * order * (step->job ? 0.1 : 1);
        double idling = habits->cpu_serial_share * greater(processor->threads - 1, 0);
        return peak_seconds * (1 / habits->cpu_efficiency + idling) +
               weight * elements * habits->cpu_element_seconds;
    }
    return peak_seconds / habits->gpu_efficiency + order * order * habits->gpu_element_seconds +
           (order + 16) * habits->gpu_column_seconds +
           bytes * (lesser(habits->gpu_passes, 2 * order) + habits->gpu_passes_per_column * order) /
               processor->bandwidth;
}

struct sample step_sample(const struct step *step, bool on_gpu)
{
    /* Work is the modelled time on a fixed processor, so it has the right shape beyond the measured sizes. */
    static const struct processor typical[] = {{.flops = {2e12, 1e12, 2e12, 1e12}, .threads = 16},
                                               {.flops = {5e13, 5e13, 5e13, 5e13}, .bandwidth = 2.5e12}};
    const struct habits *habits = habits_of(step);
    struct sample sample = {.size = {order_of(step)},
                            .work = 1e12 * modelled_step_seconds(&typical[on_gpu], step, on_gpu)};
    const char *name = lapack_name(habits->routine, step->element);
    memcpy(sample.name, name, strlen(name));
    memcpy(sample.name + strlen(name), habits->suffix, strlen(habits->suffix));
    return sample;
}

static double measured_step_seconds(const struct processor *processor, const struct step *step, bool on_gpu)
{
    struct sample sample = step_sample(step, on_gpu);
    return measured_seconds(processor, sample.name, sample.size, sample.work);
}

static double factoring_seconds(const struct processor *processor, const struct step *step, bool on_gpu)
{
    double measured = measured_step_seconds(processor, step, on_gpu);
    if (measured > 0)
        return measured;
    /* A quick calibration has time for double precision only; the others miss the model as it does. */
    struct step twin = *step;
    twin.element = ELEMENT_D;
    measured = measured_step_seconds(processor, &twin, on_gpu);
    return modelled_step_seconds(processor, step, on_gpu) *
           (measured > 0 ? measured / modelled_step_seconds(processor, &twin, on_gpu) : 1);
}

static double step_seconds(const struct processor *processor, const struct step *step, bool on_gpu)
{
    if (step->kind < STEP_FACTORING_COUNT)
        return factoring_seconds(processor, step, on_gpu);
    if (step->kind == STEP_ADJOINT)
        return 0; /* nothing beside the decomposition that it serves */
    struct call trsm = step_as_trsm(step);
    return (step->kind == STEP_GETRS ? 2 : 1) * kernel_seconds(processor, &trsm);
}

struct lapack_estimate lapack_estimate(const struct problem *problem, const struct recipe *recipe,
                                       const struct machine *machine)
{
    const struct host_model *host = &machine->host;
    const struct processor *gpu = &machine->gpus[0].processor;
    double cpu_seconds = 0, kernels = 0, backup = 0;
    for (int i = 0; i < recipe->step_count; i++) {
        const struct step *step = &recipe->steps[i];
        bool tuned = problem->tuned_library && step->kind < STEP_FACTORING_COUNT;
        cpu_seconds += step_seconds(&host->processor, step, false) * (tuned ? tuned_share : 1);
        kernels += step_seconds(gpu, step, true);
    }
    /* These two find vectors by QR iteration, where their kin divide and conquer. */
    if ((problem->routine == LAPACK_SYEV || problem->routine == LAPACK_GESVD) &&
        (problem->left.count || problem->right.count))
        cpu_seconds *= 2;

    for (int i = 0; i < recipe->input_count; i++)
        if (recipe->inputs[i].overwritten)
            backup += copied_bytes(&recipe->inputs[i], 1) / host->staged_down;
    double transfers = move_seconds(machine, 0, copied_bytes(recipe->inputs, recipe->input_count), 0) +
                       move_seconds(machine, 0, 0, copied_bytes(recipe->outputs, recipe->output_count));
    double gpu_seconds = 2 * host->call_overhead + transfers + greater(kernels, backup);
    /* Until it is measured, as long as it takes to read cuSOLVER from disk. */
    const double usual_setup = 0.8;
    return (struct lapack_estimate){
        .setup_seconds = measured_setup_seconds(gpu, LAPACK_SETUP_SAMPLE, usual_setup),
        .cpu_seconds = cpu_seconds,
        .gpu_seconds = gpu_seconds,
        .cpu_joules = cpu_seconds * host->processor.watts,
        .gpu_joules = kernels * gpu->watts + (transfers + backup) * host->processor.watts,
    };
}
