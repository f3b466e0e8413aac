#include "dispatch/lapack/in_core/cost.h"

#include "dispatch/execute/move.h"
#include "dispatch/lapack/recipes/recipes.h"
#include "perfdb/model/arithmetic.h"

struct pricing {
    struct lapack_job job;
    const struct machine *machine;
    double cpu_seconds, kernel_seconds, survey_seconds;
};

static const struct processor *gpu_of(const struct pricing *pricing)
{
    return &pricing->machine->gpus[0].processor;
}

static void price_kernel(struct lapack_job *job, const struct call *call)
{
    struct pricing *pricing = (struct pricing *)job;
    pricing->kernel_seconds += call->n <= 2 * PROBES ? thin_kernel_seconds(gpu_of(pricing), call)
                                                     : kernel_seconds(gpu_of(pricing), call);
}

static void price_step(struct lapack_job *job, const struct step *step)
{
    struct pricing *pricing = (struct pricing *)job;
    if (step->kind < SOLVER_STEP_COUNT) {
        struct factoring factoring = {step->kind, step->element, step->m, step->n, step->k};
        pricing->kernel_seconds += factoring_seconds(gpu_of(pricing), &factoring);
    } else if (step->kind == STEP_TRMM) {
        struct call call = call_of_shape(FAMILY_TRMM, step->element, step->m, step->k, step->m);
        price_kernel(job, &call);
    } else {
        pricing->kernel_seconds += array_step_seconds(gpu_of(pricing), step);
    }
}

static double bytes_of(const struct block *block)
{
    double rows = (double)block->region.rows, cols = (double)block->region.cols, order = lesser(rows, cols);
    double unused = block->mask & (MASK_LOWER | MASK_UPPER) ? order * (order - 1) / 2 : 0;
    return (rows * cols - unused) * (double)element_size(block->element);
}

static void price_survey(struct lapack_job *job, const struct block *block, struct line_sizes *sizes)
{
    (void)sizes;
    struct pricing *pricing = (struct pricing *)job;
    pricing->survey_seconds += bytes_of(block) / pricing->machine->host.staged_up;
}

static void price_cpu_step(struct lapack_job *job, double times, const struct factoring *factoring)
{
    struct pricing *pricing = (struct pricing *)job;
    pricing->cpu_seconds += times * factoring_seconds(&pricing->machine->host.processor, factoring) *
                            (job->problem->tuned_library ? tuned_library_share : 1);
}

static void price_cpu_kernel(struct lapack_job *job, double times, const struct call *call)
{
    struct pricing *pricing = (struct pricing *)job;
    pricing->cpu_seconds += times * kernel_seconds(&pricing->machine->host.processor, call);
}

struct in_core_prediction predict_in_core(const struct problem *problem, bool careful,
                                          const struct machine *machine)
{
    static const struct job_actions actions = {price_step,     price_kernel,     price_survey,
                                               price_cpu_step, price_cpu_kernel, NULL};
    struct pricing pricing = {{problem, &actions, .careful = careful}, .machine = machine};
    const struct lapack_job *job = &pricing.job;
    job_follow(&pricing.job);

    const struct host_model *host = &machine->host;
    double up = 0, down = 0, backup = 0, kernels = pricing.kernel_seconds;
    for (int i = 0; i < job->input_count; i++) {
        up += bytes_of(&job->inputs[i].host);
        backup += input_is_overwritten(job, i) ? bytes_of(&job->inputs[i].host) / host->staged_down : 0;
    }
    for (int i = 0; i < job->output_count; i++)
        down += job->outputs[i].from_host ? 0 : bytes_of(&job->outputs[i].host);
    double copying =
        pricing.survey_seconds + move_seconds(machine, 0, up, 0) + move_seconds(machine, 0, 0, down);
    double gpu_seconds = 2 * host->call_overhead + copying + greater(kernels, backup);
    return (struct in_core_prediction){
        {job->refusal, pricing.cpu_seconds, gpu_seconds, pricing.cpu_seconds * host->processor.watts,
         kernels * gpu_of(&pricing)->watts + (gpu_seconds - kernels) * host->processor.watts,
         .card = {kernels, up, down},
         .setup_seconds =
             measured_setup_seconds(gpu_of(&pricing), LAPACK_SETUP_SAMPLE, usual_solver_setup_seconds)},
        job->peak_bytes,
        job->has_alternative};
}
