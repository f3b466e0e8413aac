#include "dispatch/level3/batched.h"

#include "devmem/process/signals.h"
#include "dispatch/level3/batch_job.h"
#include "dispatch/level3/level3.h"
#include "dispatch/level3/operands.h"
#include "dispatch/level3/plan/schedule.h"
#include "dispatch/level3/warm_up.h"

#include <inttypes.h>
#include <stdio.h>

struct batch_operation {
    struct operation operation;
    struct batched_call *call;
    struct cpu_blas parts; /* the real routine, for use in the middle of route() */
    struct batch batch;
    struct placement placements[OPERAND_COUNT];
    struct batch_job job;
};

static void add_product(void *batch, const struct call *product)
{
    struct call call = without_void_product(product);
    if (!call_is_empty(&call))
        batch_add(batch, &call);
}

static const char *list_products(struct batch_operation *self)
{
    if (!batch_create(&self->batch, (int32_t)self->call->count))
        return "out of host memory";
    self->call->visit(self->call, add_product, &self->batch);
    return self->batch.count ? batch_survey(&self->batch) : "there is nothing to compute";
}

static const char *screen(struct operation *operation)
{
    struct batch_operation *self = (struct batch_operation *)operation;
    /* Every product costs the GPU a launch of its own. */
    operation->multiplications = (double)self->call->multiplications;
    if (call_is_small(operation->multiplications))
        return "the products are small";
    if (self->call->count > MAX_TASKS)
        return "the batch has too many products";
    sigset_t mask = signals_hold(0);
    const char *reason = list_products(self);
    signals_release(&mask);
    if (reason)
        return reason;
    const struct call *first = self->batch.products;
    operation->outcome.shape =
        (struct call_shape){.sizes = {first->m, first->n, first->k, self->batch.count}};
    if (!settings_in_force()->reproducible && output_is_untouched(first, self->batch.count))
        self->placements[OPERAND_C].kind = MEMORY_UNTOUCHED;
    return NULL;
}

static struct timing_key key(const struct operation *operation)
{
    const struct batch_operation *self = (const struct batch_operation *)operation;
    const struct batch *batch = &self->batch;
    const struct call *first = batch->products;
    struct timing_key key = {self->call->real.identity,
                             operation->outcome.routine,
                             {first->m, first->n, first->k, batch->count},
                             self->placements[OPERAND_C].kind};
    for (int32_t i = 0; i < batch->count; i++) {
        const struct call *call = &batch->products[i];
        const int64_t traits[] = {call->m,
                                  call->n,
                                  call->k,
                                  call->trans_a,
                                  call->trans_b,
                                  call_reads_output(call),
                                  batch->sources[i][OPERAND_A],
                                  batch->sources[i][OPERAND_B]};
        for (size_t trait = 0; trait < sizeof traits / sizeof *traits; trait++)
            key.options = key.options * 1000003 + (uint64_t)traits[trait];
    }
    return key;
}

static void predict(struct operation *operation, const struct machine *machine, struct prediction *prediction)
{
    const struct batch_operation *self = (const struct batch_operation *)operation;
    struct budget budget = budget_for(machine, operation->platform->open_gpus(), self->placements);
    struct side_prediction cpu = batch_on_cpu(&self->batch, machine, &budget);
    cpu.seconds =
        crowded_seconds(operation, &machine->host, self->batch.products, self->batch.count, cpu.seconds);
    struct side_prediction gpu = batch_on_gpus(&self->batch, machine, &budget).predicted;
    *prediction = (struct prediction){
        .obstacle = gpu.seconds > 0 ? NULL : "no GPU is selected, or none has memory for it",
        .cpu_seconds = cpu.seconds,
        .gpu_seconds = gpu.seconds,
        .card = {self->batch.count * kernel_seconds(&machine->gpus[0].processor, self->batch.products),
                 gpu.bytes_up, gpu.bytes_down},
        .cpu_joules = cpu.joules,
        .gpu_joules = gpu.joules,
        .setup = kernel_setup(self->batch.products),
        .setup_seconds = kernel_loading_seconds(machine)};
}

static void compute_part(struct cpu_blas *parts, const struct call *part)
{
    struct batch_operation *self = (void *)((char *)parts - offsetof(struct batch_operation, parts));
    route_enter_real_routine(&self->operation);
    self->call->real.compute(&self->call->real, part);
    route_leave_real_routine(&self->operation);
}

static const char *conclude(struct batch_operation *self, const struct batch_job *job)
{
    if (job->status == EXECUTION_NOT_STARTED)
        return job->execution.error[0] ? "out of host memory" : "the GPU has too little free memory";
    self->operation.raised |= job->execution.raised;
    batch_job_conclude(job, 0, self->batch.count, &self->operation.outcome, &self->parts);
    return NULL;
}

static const char *run_on_gpus(struct operation *operation, const struct machine *machine)
{
    struct batch_operation *self = (struct batch_operation *)operation;
    bool insist = settings_in_force()->offload == OFFLOAD_ALWAYS;
    note_operands(operation, self->batch.products, self->batch.count);
    self->job =
        (struct batch_job){&self->batch, machine, self->placements, operation->outcome.routine,
                           .seconds_to_beat = insist ? __builtin_inf() : operation->terms.cpu_seconds};
    return submit_job(&operation->terms, batch_job_run, NULL, &self->job) ? conclude(self, &self->job)
                                                                          : why_no_engine();
}

static void run_on_cpu(struct operation *operation)
{
    struct cpu_blas *real = &((struct batch_operation *)operation)->call->real;
    real->forward(real);
}

static void describe(const struct operation *operation, char *text, size_t size)
{
    const struct batch_operation *self = (const struct batch_operation *)operation;
    const struct call *first = self->batch.products;
    int length = snprintf(text, size, "products=%" PRId64, self->call->count);
    if (self->batch.count)
        snprintf(text + length, size - (size_t)length, " m=%" PRId64 " n=%" PRId64 " k=%" PRId64, first->m,
                 first->n, first->k);
}

static struct best_gpus best_with_all_gpus(const struct operation *operation, const struct machine *machine)
{
    const struct batch_operation *self = (const struct batch_operation *)operation;
    struct budget budget = budget_for(machine, ~0U, self->placements);
    struct candidate best = batch_on_gpus(&self->batch, machine, &budget);
    return (struct best_gpus){layout_gpus(&best.layout), best.predicted.seconds};
}

static void open_gpus(struct operation *operation, const struct machine *machine)
{
    open_further_gpus(operation, machine, 0, best_with_all_gpus);
}

static void describe_setup(const struct operation *operation, struct preparation *preparation)
{
    const struct call *first = ((const struct batch_operation *)operation)->batch.products;
    describe_kernel_setup(first, &(struct layout){first->m, first->n, .tile_k = first->k}, preparation);
}

static void release(struct operation *operation)
{
    struct batch_operation *self = (struct batch_operation *)operation;
    if (!self->batch.products && !self->batch.sources)
        return;
    sigset_t mask = signals_hold(0);
    batch_job_free(&self->job);
    batch_free(&self->batch);
    signals_release(&mask);
}

static const struct operation_kind batch_kind = {.screen = screen,
                                                 .key = key,
                                                 .predict = predict,
                                                 .run_on_gpus = run_on_gpus,
                                                 .run_on_cpu = run_on_cpu,
                                                 .describe = describe,
                                                 .open_gpus = open_gpus,
                                                 .describe_setup = describe_setup,
                                                 .release = release};

/* One product as a call of its own. */
struct lone_product {
    struct cpu_blas cpu;
    struct batched_call *batch;
    const struct call *product;
};

static void compute_lone_part(struct cpu_blas *cpu, const struct call *part)
{
    struct cpu_blas *real = &((struct lone_product *)cpu)->batch->real;
    real->compute(real, part);
}

static void forward_lone(struct cpu_blas *cpu)
{
    compute_lone_part(cpu, ((struct lone_product *)cpu)->product);
}

static void dispatch_alone(void *context, const struct call *product)
{
    struct batched_call *batch = context;
    struct lone_product lone = {
        {batch->real.identity, forward_lone, .compute = compute_lone_part}, batch, product};
    struct level3_operation self = level3_operation(product, &lone.cpu);
    self.operation.outcome.routine = batch->routine;
    route(&self.operation);
}

static void note_residence(void *resident, const struct call *product)
{
    struct placement placements[OPERAND_COUNT];
    locate_operands(product, placements);
    *(bool *)resident |= residence_of(placements, OPERAND_COUNT) != IN_HOST_MEMORY;
}

void dispatch_batch(struct batched_call *call)
{
    bool resident = false;
    if (watching_allocations)
        call->visit(call, note_residence, &resident);
    /* Operands in GPU memory need no pipeline. */
    if (resident) {
        call->visit(call, dispatch_alone, call);
        return;
    }
    struct batch_operation self = {
        {&batch_kind, .outcome.routine = call->routine, .threads = call->real.threads},
        .call = call,
        .parts.compute = compute_part};
    route(&self.operation);
}
