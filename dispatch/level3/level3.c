#include "dispatch/level3/level3.h"

#include "dispatch/level3/head_start.h"
#include "dispatch/level3/merge.h"
#include "dispatch/level3/offload.h"
#include "dispatch/level3/operands.h"
#include "dispatch/level3/plan_cache.h"
#include "dispatch/level3/warm_up.h"
#include "perfdb/model/arithmetic.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { KIND_OF_COPY = MEMORY_DEVICE + 1 }; /* in a key */

static void locate(struct level3_operation *self)
{
    locate_operands(&self->call, self->located);
    memcpy(self->placements, self->located, sizeof self->placements);
    self->operation.residence = residence_of(self->placements, OPERAND_COUNT);
}

static bool has_misaligned_operand(const struct level3_operation *self)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        if (self->placements[operand].kind >= MEMORY_MANAGED &&
            !suits_kernels(self->call.operands[operand].data, self->call.element))
            return true;
    return false;
}

static void offer_inputs(struct level3_operation *self)
{
    const struct call *call = &self->call;
    unsigned triangle = mask_of_triangle(call->uplo, call->diag);
    for (enum operand operand = OPERAND_A; operand <= OPERAND_B; operand++)
        self->operation.reuse.inputs[operand].block =
            (struct block){call->operands[operand], call->element, call_extent(call, operand),
                           call->side && operand == OPERAND_A ? triangle : MASK_FULL};
}

/* To the planner, an input with a copy is one in the first GPU's memory. */
static void place_copies(struct level3_operation *self, int card)
{
    for (int i = 0; self->operation.residence == IN_HOST_MEMORY && i < REUSABLE_INPUTS; i++)
        self->placements[i] = self->operation.reuse.inputs[i].on_card
                                  ? (struct placement){MEMORY_DEVICE, card}
                                  : self->located[i];
}

static const char *screen(struct operation *operation)
{
    struct level3_operation *self = (struct level3_operation *)operation;
    const struct call *call = &self->call;
    self->call = without_void_product(self->original);
    locate(self);
    operation->multiplications = (double)call->m * (double)call->n * (double)call->k;
    if (call_is_empty(call))
        return "there is nothing to compute";
    operation->outcome.shape = shape_of_product(self->original);
    const char *flaw = has_misaligned_operand(self) ? "a complex operand is not aligned to its size" : NULL;
    if (operation->residence == IN_DEVICE_MEMORY && flaw)
        abort_uncomputed(operation->outcome.routine, flaw);
    if (operation->residence == IN_DEVICE_MEMORY || flaw)
        return flaw;
    if (output_overlaps_input(call))
        return "the output overlaps an input";
    if (operation->residence == IN_HOST_MEMORY && !settings_in_force()->reproducible &&
        output_is_untouched(call, 1))
        self->placements[OPERAND_C].kind = MEMORY_UNTOUCHED;
    offer_inputs(self);
    return NULL;
}

static struct timing_key key(const struct operation *operation)
{
    const struct level3_operation *self = (const struct level3_operation *)operation;
    const struct call *call = &self->call;
    /* The family is there because a call that only scales its output becomes a gemm. */
    uint64_t options = call->family << 1 | call_reads_output(call);
    const char letters[] = {call->trans_a, call->trans_b, call->side, call->uplo, call->diag};
    for (size_t i = 0; i < sizeof letters; i++)
        options = options << 5 | (letters[i] & 31);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct placement placement = (operand == OPERAND_C ? self->placements : self->located)[operand];
        bool copied = operand != OPERAND_C && operation->reuse.inputs[operand].on_card;
        options = options << 11 | (copied ? KIND_OF_COPY : placement.kind) << 8 | (uint8_t)placement.card;
    }
    return (struct timing_key){
        self->real->identity, operation->outcome.routine, {call->m, call->n, call->k}, options};
}

static void release(struct operation *operation)
{
    plan_release(&((struct level3_operation *)operation)->shared);
}

/* Callers share the cores, down to one each. */
double crowded_seconds(const struct operation *operation, const struct host_model *host,
                       const struct call *calls, int32_t count, double alone)
{
    double sharers = lesser(operation->load.callers, host->cores), flops = 0;
    for (int32_t i = 0; sharers > 1 && i < count; i++)
        flops += call_flops(&calls[i]);
    return greater(alone, sharers * flops / host->processor.flops[calls->element]);
}

static void predict(struct operation *operation, const struct machine *machine, struct prediction *prediction)
{
    struct level3_operation *self = (struct level3_operation *)operation;
    const struct platform *platform = operation->platform;
    /* Among other callers, the CPU's share of a plan may get a single core. */
    double cpu_factor = operation->load.factor * (operation->load.callers > 1 ? machine->host.cores : 1);
    release(operation);
    place_copies(self, machine->gpus[0].properties.card);
    self->shared = plan_acquire(&(struct plan_request){&self->call, self->placements, &operation->key,
                                                       machine, platform->open_gpus(), cpu_factor});
    if (!self->shared) {
        prediction->obstacle = "out of host memory";
        return;
    }
    const struct plan *plan = &self->shared->plan;
    *prediction =
        (struct prediction){.obstacle = plan->graph.node_count ? NULL : plan->reason,
                            .cpu_seconds = crowded_seconds(operation, &machine->host, &self->call, 1,
                                                           plan->cpu.seconds / self->shared->cpu_factor),
                            .gpu_seconds = plan->gpu.predicted.seconds,
                            .card = {kernel_seconds(&machine->gpus[0].processor, &self->call),
                                     plan->gpu.predicted.bytes_up, plan->gpu.predicted.bytes_down},
                            .cpu_joules = plan->cpu.joules / self->shared->cpu_factor,
                            .gpu_joules = plan->gpu.predicted.joules,
                            .setup = kernel_setup(&self->call),
                            .setup_seconds = kernel_loading_seconds(machine)};
}

static void compute_part(struct cpu_blas *parts, const struct call *part)
{
    struct level3_operation *self = (void *)((char *)parts - offsetof(struct level3_operation, parts));
    if (self->operation.residence == IN_DEVICE_MEMORY) {
        struct level3_operation rest = *self;
        rest.call = *part;
        rest.shared = NULL;
        locate(&rest);
        if (rest.operation.residence == IN_DEVICE_MEMORY) {
            route_again(&rest.operation);
            release(&rest.operation);
            self->operation.raised |= rest.operation.raised;
            return;
        }
    }
    route_enter_real_routine(&self->operation);
    self->real->compute(self->real, part);
    route_leave_real_routine(&self->operation);
}

void note_operands(struct operation *operation, const struct call *first, int32_t count)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct region stacked = call_extent(first, operand);
        stacked.cols *= count;
        operation->operands[operand] = dense_operand(first->operands[operand], first->element, stacked);
    }
}

static const char *run_on_gpus(struct operation *operation, const struct machine *machine)
{
    struct level3_operation *self = (struct level3_operation *)operation;
    struct outcome *outcome = &operation->outcome;
    note_operands(operation, self->original, 1);
    if (offload(&(struct planned_call){&self->call, &self->shared->plan, machine, self->placements,
                                       &operation->terms, &operation->reuse, &self->parts},
                operation))
        return NULL;
    if (outcome->recovered && operation->residence != IN_HOST_MEMORY)
        abort_uncomputed(outcome->routine, outcome->reason);
    return outcome->reason;
}

static void run_on_cpu(struct operation *operation)
{
    struct level3_operation *self = (struct level3_operation *)operation;
    if (self->shrunk)
        self->real->compute(self->real, &self->call);
    else if (operation->residence == IN_HOST_MEMORY || !call_is_empty(&self->call))
        self->real->forward(self->real);
}

static void describe(const struct operation *operation, char *text, size_t size)
{
    const struct call *call = ((const struct level3_operation *)operation)->original;
    snprintf(text, size, "m=%" PRId64 " n=%" PRId64 " k=%" PRId64, call->m, call->n, call->k);
}

static enum head_start begin_on_cpu(struct operation *operation, const struct machine *machine)
{
    struct level3_operation *self = (struct level3_operation *)operation;
    enum head_start done = head_start(&self->call, operation, machine, &self->parts);
    self->shrunk = done != HEAD_START_NONE;
    return done;
}

static unsigned gpus_holding_operands(const struct level3_operation *self, const struct machine *machine)
{
    unsigned gpus = 0;
    for (int gpu = 0; gpu < machine->gpu_count; gpu++)
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            if (self->located[operand].kind >= MEMORY_MANAGED &&
                self->located[operand].card == machine->gpus[gpu].properties.card)
                gpus |= 1U << gpu;
    return gpus;
}

static struct best_gpus best_with_all_gpus(const struct operation *operation, const struct machine *machine)
{
    const struct level3_operation *self = (const struct level3_operation *)operation;
    struct shared_plan *shared = plan_acquire(&(struct plan_request){
        &self->call, self->placements, &operation->key, machine, (1U << machine->gpu_count) - 1, 1});
    struct candidate best =
        shared && shared->plan.route != ROUTE_CPU ? shared->plan.gpu : (struct candidate){0};
    plan_release(&shared);
    return (struct best_gpus){layout_gpus(&best.layout), best.predicted.seconds};
}

static void open_gpus(struct operation *operation, const struct machine *machine)
{
    open_further_gpus(operation, machine,
                      gpus_holding_operands((struct level3_operation *)operation, machine),
                      best_with_all_gpus);
}

static double queue_seconds(const struct operation *operation, const struct machine *machine)
{
    const struct level3_operation *self = (const struct level3_operation *)operation;
    double alone = operation->terms.gpu_seconds;
    return may_merge(&self->call, &self->shared->plan, operation)
               ? merge_added_seconds(&self->call, machine, alone)
               : alone;
}

static void describe_setup(const struct operation *operation, struct preparation *preparation)
{
    const struct level3_operation *self = (const struct level3_operation *)operation;
    describe_kernel_setup(&self->call, &self->shared->plan.gpu.layout, preparation);
}

const struct operation_kind level3_kind = {.screen = screen,
                                           .key = key,
                                           .predict = predict,
                                           .run_on_gpus = run_on_gpus,
                                           .run_on_cpu = run_on_cpu,
                                           .describe = describe,
                                           .head_start = begin_on_cpu,
                                           .open_gpus = open_gpus,
                                           .queue_seconds = queue_seconds,
                                           .describe_setup = describe_setup,
                                           .release = release};

struct level3_operation level3_operation(const struct call *call, struct cpu_blas *cpu)
{
    return (struct level3_operation){
        .operation = {&level3_kind, .outcome.routine = routine_name(call->family, call->element),
                      .threads = cpu->threads},
        .original = call,
        .real = cpu,
        .parts.compute = compute_part};
}

void dispatch_level3(const struct call *call, struct cpu_blas *cpu)
{
    struct level3_operation self = level3_operation(call, cpu);
    route(&self.operation);
}
