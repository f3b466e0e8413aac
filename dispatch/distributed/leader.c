/* The leader's side of a call: one operation for route(), whose two sides are those of the whole grid. */
#include "dispatch/distributed/orders.h"

#include "devmem/process/threads.h"
#include "dispatch/distributed/cost.h"
#include "dispatch/distributed/local.h"
#include "dispatch/distributed/own_core.h"
#include "dispatch/report/log.h"

struct led_call {
    struct local_call local;
    struct operation_kind kind;
    struct transfer transfer;
    size_t filled; /* of the stage */
    bool has_stage;
    int core; /* on which the call came */
};

static struct led_call *led(const struct operation *operation)
{
    return (struct led_call *)operation;
}

static void give_order(const struct led_call *self, const struct order *order)
{
    const struct process_grid *grid = self->transfer.grid;
    return_to_core(self->core);
    for (int rank = 0; rank < grid->channel.ranks; rank++)
        if (rank != grid->leader)
            channel_send(&grid->channel, rank, order, sizeof *order);
}

static const char *screen(struct operation *operation)
{
    operation->multiplications = request_multiplications(led(operation)->local.request);
    return NULL;
}

static struct timing_key key(const struct operation *operation)
{
    const struct led_call *self = led(operation);
    const struct process_grid *grid = self->transfer.grid;
    struct timing_key key = self->local.kind->key(operation);
    key.sizes[3] =
        ((int64_t)grid->channel.ranks * MOST_RANKS + grid->channel.shape.row) * MOST_RANKS + grid->team.ranks;
    return key;
}

/* While the others sleep, the leader has their cores. */
static const struct machine *teams(const struct operation *operation, const struct machine *own)
{
    return team_machine(own, led(operation)->transfer.grid->team);
}

static void predict(struct operation *operation, const struct machine *machine, struct prediction *prediction)
{
    struct led_call *self = led(operation);
    const struct process_grid *grid = self->transfer.grid;
    predict_local(&self->local, teams(operation, machine), prediction);
    predict_gathering(self->local.request, (struct spread){grid->channel.shape, grid->team.ranks},
                      teams(operation, machine), prediction);
}

static void open_gpus(struct operation *operation, const struct machine *machine)
{
    led(operation)->local.kind->open_gpus(operation, teams(operation, machine));
}

static void describe(const struct operation *operation, char *text, size_t size)
{
    request_describe(led(operation)->local.request, text, size);
}

static void log_steps(const struct led_call *self, const double times[5])
{
    char shape[128];
    describe(&self->local.operation, shape, sizeof shape);
    const struct channel *channel = &self->transfer.grid->channel;
    log_message(LOG_LEVEL_DEBUG,
                "%s %s on %d x %d ranks, %d by messages: prepare %.0f us, gather %.0f us, compute %.0f us, "
                "scatter %.0f us",
                self->local.request->signature->name, shape, channel->shape.row, channel->shape.col,
                rank_set_count(&self->transfer.far, channel->ranks), 1e6 * (times[1] - times[0]),
                1e6 * (times[2] - times[1]), 1e6 * (times[3] - times[2]), 1e6 * (times[4] - times[3]));
}

static const char *run_on_stage(struct led_call *self, const struct order *order,
                                const struct machine *machine)
{
    struct process_grid *grid = self->transfer.grid;
    double times[5] = {clock_seconds()};
    give_order(self, order);
    const char *refusal = transfer_prepare(&self->transfer, &order->ticket);
    if (refusal)
        return refusal;
    self->filled = order->ticket.bytes;
    times[1] = clock_seconds();
    transfer_gather(&self->transfer);
    times[2] = clock_seconds();
    if ((refusal = local_run(&self->local, grid->view.memory, machine)))
        return refusal;
    times[3] = clock_seconds();
    give_order(self, &(struct order){ORDER_SCATTER, .found = self->local.found});
    transfer_scatter(&self->transfer, self->local.found);
    times[4] = clock_seconds();
    if (log_enabled(LOG_LEVEL_DEBUG))
        log_steps(self, times);
    return NULL;
}

static void leave_stage(struct led_call *self)
{
    transfer_end(&self->transfer);
    if (self->has_stage)
        stage_leave(self->filled);
    self->has_stage = false;
}

static const char *run_on_gpus(struct operation *operation, const struct machine *machine)
{
    struct led_call *self = led(operation);
    struct order order = {.step = ORDER_GATHER};
    const char *refusal = stage_enter(self->local.request->stage_bytes, &order.ticket);
    self->has_stage = !refusal;
    if (!refusal)
        refusal = run_on_stage(self, &order, teams(operation, machine));
    leave_stage(self);
    return refusal;
}

static void run_on_cpu(struct operation *operation)
{
    const struct distributed_request *request = led(operation)->local.request;
    const char *reason = operation->outcome.reason;
    struct order order = {.step = ORDER_REAL};
    strncat(order.reason, reason ? reason : "", sizeof order.reason - 1);
    give_order(led(operation), &order);
    agree_on_panels(request, led(operation)->transfer.grid);
    request_call_real(request, request->arguments);
    operation->failed = request_integer(request, ARG_info) != 0;
}

static void release(struct operation *operation)
{
    struct led_call *self = led(operation);
    leave_stage(self);
    if (self->local.kind->release)
        self->local.kind->release(operation);
}

void lead_call(const struct distributed_request *request, struct process_grid *grid)
{
    struct led_call self = {.transfer = {request, .grid = grid}, .core = sched_getcpu()};
    struct operation *operation = &self.local.operation;
    local_begin(&self.local, request, grid->channel.library);
    self.kind = (struct operation_kind){.screen = screen,
                                        .key = key,
                                        .predict = predict,
                                        .run_on_gpus = run_on_gpus,
                                        .run_on_cpu = run_on_cpu,
                                        .describe = describe,
                                        .open_gpus = open_gpus,
                                        .describe_setup = self.local.kind->describe_setup,
                                        .release = release};
    operation->kind = &self.kind;
    operation->ranks = grid->team.ranks;
    /* The real routine's local calls are routed in their turn, as they are on the other ranks. */
    operation->lapack_matrix = request;
    route(operation);
}
