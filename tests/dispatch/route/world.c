#include "tests/dispatch/route/world.h"

#include "dispatch/lapack/lapack.h"
#include "dispatch/level3/level3.h"
#include "dispatch/level3/plan_cache.h"
#include "dispatch/level3/warm_up.h"
#include "dispatch/route/routing.h"
#include "dispatch/sparse/cost.h"
#include "dispatch/sparse/sparse.h"
#include "perfdb/builtin/builtin.h"
#include "perfdb/model/arithmetic.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CARDS = 8, SPARSE_ROWS = 20000, SPARSE_ENTRIES = 200 * SPARSE_ROWS };

struct world world;

static struct {
    struct router router;
    struct machine *guess;
    bool started;
    double ready_at, loaded_at[WORK_KIND_COUNT];
    struct setup setups[WORK_KIND_COUNT];
    struct preparation alarm; /* its delay is the time at which it rings, or 0 */
} process;

/* The call that is being made. */
static struct current_call {
    const struct workload *work;
    double cpu_seconds, gpu_seconds;
} current;

static double virtual_clock(void)
{
    return world.now;
}

static const struct settings *virtual_settings(void)
{
    return &world.settings;
}

static void start_at(double time)
{
    if (process.started)
        return;
    process.started = true;
    process.ready_at = time + world.start_seconds;
    world.starts++;
}

static void prepare_at(double time, const struct preparation *preparation)
{
    start_at(time);
    struct setup *setup = preparation->setup;
    if (!setup || setup->state != SETUP_NEEDED)
        return;
    setup->state = SETUP_LOADING;
    process.loaded_at[setup - process.setups] = greater(time, process.ready_at) + preparation->seconds;
    world.setups++;
}

/* What other threads have done by now. */
static void catch_up(void)
{
    if (process.alarm.delay > 0 && world.now >= process.alarm.delay) {
        prepare_at(process.alarm.delay, &process.alarm);
        process.alarm.delay = 0;
    }
    for (int kind = 0; kind < WORK_KIND_COUNT; kind++)
        if (process.setups[kind].state == SETUP_LOADING && world.now >= process.loaded_at[kind])
            process.setups[kind].state = SETUP_DONE;
}

static enum engine_state virtual_state(void)
{
    catch_up();
    return !process.started ? ENGINE_COLD : world.now < process.ready_at ? ENGINE_STARTING : ENGINE_READY;
}

static void virtual_prepare(const struct preparation *preparation)
{
    if (preparation->delay == 0) {
        prepare_at(world.now, preparation);
    } else {
        process.alarm = *preparation;
        process.alarm.delay += world.now;
    }
}

static void virtual_call_off(void)
{
    catch_up();
    process.alarm.delay = 0;
}

double world_exit_time(void)
{
    double end = greater(world.now, process.ready_at);
    for (int kind = 0; kind < WORK_KIND_COUNT; kind++)
        end = greater(end, process.loaded_at[kind]);
    return end;
}

static const struct machine *virtual_machine(const char **reason)
{
    *reason = NULL;
    return virtual_state() == ENGINE_READY ? world.actual : process.guess;
}

static const struct machine *virtual_started_machine(const char **reason)
{
    start_at(world.now);
    world.now = greater(world.now, process.ready_at);
    return virtual_machine(reason);
}

static unsigned first_gpu(void)
{
    return 1;
}

/* Plans are remembered by the machine's address, so each kind of card keeps its own. */
static struct machine *machine_with(struct device_properties card)
{
    static struct machine *machines[MOST_CARDS];
    struct machine **slot = machines;
    while (*slot && strcmp((*slot)->gpus[0].properties.name, card.name) != 0)
        slot++;
    if (!*slot && (*slot = malloc(sizeof **slot))) {
        struct cpu_properties cpu = {
            .online = 16, .threads_per_core = 1, .vector_doubles = 8, .operations = 4, .clock_hz = 2e9};
        machine_builtin(*slot, &cpu, 16, 16, &card, 1);
    }
    return *slot;
}

void world_begin(struct device_properties card)
{
    static const struct platform platform = {virtual_clock,           virtual_settings, virtual_machine,
                                             virtual_started_machine, virtual_state,    virtual_prepare,
                                             virtual_call_off,        first_gpu};
    struct device_properties guess = typical_gpu(0);
    strcpy(guess.name, "a guess");
    world = (struct world){.actual = machine_with(card)};
    memset(&process, 0, sizeof process);
    process.router.platform = &platform;
    process.guess = machine_with(guess);
    world_among_ranks(1, 0);
}

void world_among_ranks(int ranks, int rank)
{
    struct host_model *hosts[] = {&world.actual->host, &process.guess->host};
    for (int i = 0; i < 2; i++) {
        hosts[i]->local_ranks = hosts[i]->card_sharers = ranks;
        hosts[i]->leads_card = rank == 0;
    }
    world.start_seconds = world.actual->host.cold_start;
}

void world_warm_up(void)
{
    process.started = true;
    for (int kind = 0; kind < WORK_KIND_COUNT; kind++)
        process.setups[kind].state = SETUP_DONE;
}

/* No page lies at these addresses, not even a sanitizer's, which would make the output seem untouched. */
static struct call product_of(int64_t order)
{
    struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, order, order, order);
    for (uintptr_t operand = 0; operand < OPERAND_COUNT; operand++)
        call.operands[operand] =
            (struct matrix){(void *)((operand + 1) << 58), order}; /* NOLINT: never read */
    return call;
}

static struct sparse_kernel sparse_product_of(int64_t width)
{
    return (struct sparse_kernel){.element = ELEMENT_D,
                                  .trans = 'N',
                                  .row_major = true,
                                  .width = width,
                                  .alpha = {1, 0},
                                  .s = {.rows = SPARSE_ROWS, .cols = SPARSE_ROWS, .entries = SPARSE_ENTRIES}};
}

static struct prediction factorization_cost(int64_t order, const struct machine *machine)
{
    struct lapack_call call = {.problem = problem_of_shape(ROUTINE_getrf, ELEMENT_D, order, order, 0)};
    return predict_lapack(&call, machine, SIZE_MAX, false);
}

struct prediction world_model(const struct workload *work)
{
    if (work->kind == FACTORIZATION)
        return factorization_cost(work->size, world.actual);
    struct sparse_kernel sparse = sparse_product_of(work->size);
    if (work->kind == SPARSE_PRODUCT)
        return spmm_cost(&sparse, world.actual, 0);
    static struct plan plan;
    struct call call = product_of(work->size);
    struct budget budget = budget_for(world.actual, 1, (struct placement[OPERAND_COUNT]){0});
    budget.force_gpu = true;
    plan_call(&call, world.actual, &budget, &plan);
    struct prediction prediction = {.cpu_seconds = plan.cpu.seconds,
                                    .gpu_seconds = plan.gpu.predicted.seconds,
                                    .setup_seconds = KERNEL_LOADING_SECONDS};
    plan_free(&plan);
    return prediction;
}

static double share_of_product(const struct call *part)
{
    struct call whole = product_of(current.work->size);
    return call_flops(part) / call_flops(&whole);
}

static void forward(struct cpu_blas *cpu)
{
    (void)cpu;
    if (world.while_on_cpu)
        world.while_on_cpu();
    world.now += current.cpu_seconds;
}

static void compute_part(struct cpu_blas *cpu, const struct call *part)
{
    (void)cpu;
    world.now += current.cpu_seconds * share_of_product(part);
}

static void run_on_cpu(struct operation *operation)
{
    operation->failed = world.fails_after > 0;
    if (operation->failed)
        current.cpu_seconds = world.fails_after;
    forward(NULL);
}

/* The CPU works on its share at the same time. */
static double product_seconds(const struct level3_operation *product)
{
    double cpu_share = product->shared->plan.gpu.layout.cpu_share;
    return share_of_product(&product->call) *
           greater(cpu_share * current.cpu_seconds, (1 - cpu_share) * current.gpu_seconds);
}

static const char *run_on_gpus(struct operation *operation, const struct machine *machine)
{
    (void)machine;
    bool product = current.work->kind == PRODUCT;
    if (world.closed)
        return world.closed;
    if (operation->prediction.setup->state == SETUP_NEEDED) {
        world.now += operation->prediction.setup_seconds;
        world.setups++;
    }
    world.now = greater(world.now, process.loaded_at[current.work->kind]);
    double seconds = product ? product_seconds((struct level3_operation *)operation) : current.gpu_seconds;
    if (world.while_on_gpu)
        world.while_on_gpu(seconds);
    world.now += seconds;
    operation->outcome.gpus = !world.refusal;
    world.offloads += !world.refusal;
    world.refusals += !!world.refusal;
    return world.refusal;
}

static void describe_setup(const struct operation *operation, struct preparation *preparation)
{
    (void)operation, (void)preparation;
}

static void predict(struct operation *operation, const struct machine *machine, struct prediction *prediction)
{
    enum work_kind kind = current.work->kind;
    if (kind == FACTORIZATION)
        *prediction = factorization_cost(current.work->size, machine);
    else
        (kind == PRODUCT ? level3_kind : spmm_kind).predict(operation, machine, prediction);
    prediction->setup = &process.setups[kind];
    catch_up();
}

static const char *accept(struct operation *operation)
{
    operation->multiplications = 1e9;
    return NULL;
}

static struct timing_key factorization_key(const struct operation *operation)
{
    int64_t order = current.work->size;
    return (struct timing_key){current.work->library, operation->outcome.routine, .sizes = {order, order}};
}

static struct outcome run(struct operation *operation, struct operation_kind kind)
{
    kind.predict = predict;
    kind.run_on_gpus = run_on_gpus;
    kind.run_on_cpu = current.work->kind == PRODUCT ? kind.run_on_cpu : run_on_cpu;
    kind.describe_setup = describe_setup;
    operation->kind = &kind;
    route_with(&process.router, operation);
    operation->kind = NULL;
    return operation->outcome;
}

static struct outcome run_work(const struct workload *work)
{
    if (work->kind == FACTORIZATION)
        return run(&(struct operation){.outcome.routine = "dgetrf", .lapack_matrix = work},
                   (struct operation_kind){accept, factorization_key, .describe = NULL});
    if (work->kind == PRODUCT) {
        struct call call = product_of(work->size);
        struct cpu_blas cpu = {work->library, forward, .compute = compute_part};
        struct level3_operation product = level3_operation(&call, &cpu);
        return run(&product.operation, level3_kind);
    }
    struct spmm_call call = {
        {.outcome.routine = "mkl_sparse_d_mm"}, work->library, .product = sparse_product_of(work->size)};
    struct operation_kind kind = spmm_kind;
    kind.screen = accept;
    return run(&call.operation, kind);
}

struct outcome world_call(const struct workload *work, double cpu_seconds, double gpu_seconds)
{
    struct current_call outer = current;
    current = (struct current_call){work, cpu_seconds, gpu_seconds};
    struct outcome outcome = run_work(work);
    current = outer;
    return outcome;
}
