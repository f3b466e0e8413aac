/* The subjects that go to one GPU whole: LAPACK, sparse products and vector routines. */
#include "dispatch/lapack/lapack.h"
#include "dispatch/route/decision.h"
#include "dispatch/sparse/cost.h"
#include "dispatch/vector/vector.h"
#include "tools/explain/subject.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

void plan_from(struct prediction prediction, struct side_prediction gpu, const struct budget *budget,
               struct plan *plan)
{
    plan->cpu = (struct side_prediction){.seconds = prediction.cpu_seconds, .joules = prediction.cpu_joules};
    plan->reason = prediction.obstacle;
    if (!has_gpus(budget) || prediction.obstacle)
        return;
    gpu.seconds = prediction.gpu_seconds;
    gpu.joules = prediction.gpu_joules;
    plan->gpu = (struct candidate){.layout.gpu_count = 1, .predicted = gpu};
    plan->reason = budget->force_gpu ? NULL : decision_by_model(&prediction, budget->objective);
    if (!plan->reason) {
        plan->route = ROUTE_GPU;
        plan->reason = budget->force_gpu ? "ULMS_OFFLOAD is always" : "the GPU is predicted to win";
    }
}

const struct machine *with_a_gpu(const struct machine *machine)
{
    static struct machine completed;
    if (machine->gpu_count > 0)
        return machine;
    completed = *machine;
    completed.gpus[0].processor = machine->host.processor;
    return &completed;
}

static bool is_lapack(const char *name)
{
    return lapack_by_name(name, &(enum routine){0}, &(enum element){0});
}

/* The sizes come in the order of the routine's own arguments. */
static struct problem problem_of(const struct subject *subject, const char **size_names)
{
    enum routine routine = 0;
    enum element element = 0;
    lapack_by_name(subject->name, &routine, &element);
    bool has_m = signature_of(routine, element)->m != NO_PLACE,
         has_k = signature_of(routine, element)->k != NO_PLACE;
    *size_names = has_m ? (has_k ? "M N K" : "M N") : has_k ? "N K" : "N";
    const int64_t *sizes = subject->sizes;
    return problem_of_shape(routine, element, sizes[0], sizes[has_m], sizes[has_m + 1]);
}

static bool set_option(const struct subject *subject, struct problem *problem, const char *role, char letter)
{
    return !letter || problem_set_option(problem, role, letter) ||
           complain("%s does not take --%s %c", subject->name, role, letter);
}

static bool set_options(const struct subject *subject, struct problem *problem)
{
    const struct call_options *options = &subject->options;
    if (problem->right_job && options->job)
        problem_set_option(problem, "right_job", (char)(options->job == 'O' ? 'S' : options->job));
    return set_option(subject, problem, "trans", options->trans_a) &&
           set_option(subject, problem, "side", options->side) &&
           set_option(subject, problem, "uplo", options->uplo) &&
           set_option(subject, problem, "job", options->job);
}

static bool describe_problem(const struct subject *subject, struct explanation *explanation)
{
    const char *size_names = NULL;
    struct problem problem = problem_of(subject, &size_names);
    set_sizes(subject, explanation, problem.m, problem.n, problem.k);
    return expect_sizes(subject, size_names) && expect_options(subject, "--transa --side --uplo --job") &&
           set_options(subject, &problem);
}

static void plan_problem(const struct subject *subject, const struct budget *budget,
                         struct explanation *explanation)
{
    const char *size_names = NULL;
    struct lapack_call call = {.problem = problem_of(subject, &size_names)};
    set_options(subject, &call.problem);
    if (problem_is_empty(&call.problem)) {
        explanation->plan.reason = "the call is empty";
        return;
    }
    const struct machine *machine = with_a_gpu(explanation->machine);
    struct prediction prediction = predict_within(&call, machine, budget);
    struct side_prediction gpu = {.bytes_up = prediction.card.bytes_up,
                                  .bytes_down = prediction.card.bytes_down,
                                  .bottleneck = 2 * prediction.card.kernel_seconds > prediction.gpu_seconds
                                                    ? "kernels"
                                                    : "host copies"};
    bool split = split_is_planned(&call.split);
    struct plan *plan = &explanation->plan;
    plan_from(prediction, split ? call.split.predicted : gpu, budget, plan);
    if (!split || plan->route == ROUTE_CPU)
        return;
    plan->reason = "it is split into panels and updates, which stream through the GPUs";
    plan->gpu.layout.gpu_count = 0;
    for (int index = 0; index < MAX_GPUS; index++)
        if (call.split.gpus >> index & 1)
            plan->gpu.layout.gpus[plan->gpu.layout.gpu_count++] = index;
    explanation->pieces = calloc(call.split.pieces, sizeof *explanation->pieces);
    if (!explanation->pieces)
        err(EXIT_FAILURE, "cannot list the pieces");
    explanation->piece_count = call.split.pieces;
    split_list_pieces(&call.problem, machine, budget, &call.split, explanation->pieces);
}

const struct subject_kind lapack_subjects = {is_lapack, describe_problem, plan_problem};

static const char sparse_prefix[] = "mkl_sparse_";

static bool is_sparse(const char *name)
{
    size_t length = strlen(sparse_prefix);
    return strncmp(name, sparse_prefix, length) == 0 && element_of_letter(name[length], &(enum element){0}) &&
           strcmp(name + length + 1, "_mm") == 0;
}

static bool describe_sparse(const struct subject *subject, struct explanation *explanation)
{
    set_sizes(subject, explanation, subject->sizes[0], subject->sizes[3], subject->sizes[1]);
    return expect_sizes(subject, "ROWS COLUMNS ENTRIES WIDTH") && expect_options(subject, "--transa --beta");
}

/* With dense matrices stored by rows, as PyTorch has them. */
static void plan_sparse(const struct subject *subject, const struct budget *budget,
                        struct explanation *explanation)
{
    const int64_t *sizes = subject->sizes;
    struct sparse_kernel product = {.trans =
                                        (char)(subject->options.trans_a ? subject->options.trans_a : 'N'),
                                    .row_major = true,
                                    .width = sizes[3],
                                    .alpha = {1, 0},
                                    .beta = {subject->options.beta, 0},
                                    .s = {.rows = sizes[0], .cols = sizes[1], .entries = sizes[2]}};
    element_of_letter(subject->name[strlen(sparse_prefix)], &product.element);
    if (!sizes[0] || !sizes[1] || !sizes[2] || !sizes[3]) {
        explanation->plan.reason = "the call is empty";
        return;
    }
    double row_bytes = (double)product.width * (double)element_size(product.element);
    struct side_prediction gpu = {.bytes_down = (double)sparse_c_rows(&product) * row_bytes};
    gpu.bytes_up = sparse_matrix_bytes(&product) + (double)sparse_b_rows(&product) * row_bytes +
                   (scalar_is_zero(product.beta) ? 0 : gpu.bytes_down);
    plan_from(spmm_cost(&product, with_a_gpu(explanation->machine), 0), gpu, budget, &explanation->plan);
}

const struct subject_kind sparse_subjects = {is_sparse, describe_sparse, plan_sparse};

static bool vector_by_name(const char *name, struct vector_call *call)
{
    for (call->operation = 0; call->operation < VECTOR_OPERATION_COUNT; call->operation++)
        for (call->element = 0; call->element < ELEMENT_COUNT; call->element++)
            if (strcmp(name, vector_name(call)) == 0)
                return true;
    return false;
}

static bool is_vector(const char *name)
{
    return vector_by_name(name, &(struct vector_call){0});
}

static bool describe_vector(const struct subject *subject, struct explanation *explanation)
{
    bool has_matrix = strstr(subject->name, "gemv");
    set_sizes(subject, explanation, subject->sizes[0], has_matrix ? subject->sizes[1] : 1, 0);
    return expect_sizes(subject, has_matrix ? "M N" : "N") &&
           expect_options(subject, has_matrix ? "--transa --beta" : "");
}

static void plan_vector(const struct subject *subject, const struct budget *budget,
                        struct explanation *explanation)
{
    (void)budget;
    struct vector_call call = {0};
    vector_by_name(subject->name, &call);
    const struct processor *cpu = &explanation->machine->host.processor;
    double bytes = (double)explanation->m * (double)explanation->n * (double)element_size(call.element);
    double seconds = cpu->latency + bytes / cpu->bandwidth;
    explanation->plan.cpu = (struct side_prediction){.seconds = seconds, .joules = seconds * cpu->watts};
    explanation->plan.reason = "a vector routine runs on a GPU only if an operand is in GPU memory, or if a "
                               "large matrix is read often enough to be kept there";
}

const struct subject_kind vector_subjects = {is_vector, describe_vector, plan_vector};
