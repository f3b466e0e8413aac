#include "dispatch/distributed/distributed.h"

#include "devmem/process/exits.h"
#include "devmem/process/signals.h"
#include "devmem/process/threads.h"
#include "dispatch/distributed/cost.h"
#include "dispatch/distributed/digest.h"
#include "dispatch/distributed/orders.h"
#include "perfdb/host/memory.h"

/* Each changes on all ranks of a grid at once. */
static _Thread_local struct {
    bool inside; /* a call or a grid that the ranks have met over: what the real routine calls goes through */
    int32_t panel_width;
} meeting __attribute__((tls_model("initial-exec")));

/* Joined over the ranks. */
struct ballot {
    struct comparison call;
    bool invalid, skipped, switched_off, rounds_otherwise;
};

struct distributed_call {
    struct distributed_request *request;
    struct process_grid *grid;
    struct caller_state caller;
    bool outer_inside_real_routine;
};

int32_t distributed_panel_width(void)
{
    return meeting.panel_width;
}

void agree_on_panels(const struct distributed_request *request, const struct process_grid *grid)
{
    int32_t width = panel_width(request, grid->channel.shape);
    if (!width)
        return;
    struct caller_state state = caller_state_save();
    bool short_here = !host_can_spare(panel_bytes(request, grid->channel.shape) * (size_t)grid->node_ranks);
    bool short_anywhere = false;
    channel_join(&grid->channel, &short_here, &short_anywhere, sizeof short_here);
    meeting.panel_width = short_anywhere ? 0 : width;
    caller_state_restore(&state);
}

/* Of a call that route() has not seen on this rank. `reason` is NULL if the GPUs had it. */
static void report_followed(const struct distributed_request *request, const char *reason, double began,
                            double nested_before)
{
    if (!calls_are_reported())
        return;
    struct outcome outcome = {request->signature->name, reason ? ROUTE_CPU : ROUTE_GPU, reason,
                              .nested_seconds = reported_seconds - nested_before};
    outcome.seconds = clock_seconds() - began - outcome.nested_seconds;
    char shape[128];
    sigset_t mask = signals_hold(0);
    request_describe(request, shape, sizeof shape);
    report_call(&outcome, shape);
    signals_release(&mask);
}

static void call_real_routine(struct distributed_call *call)
{
    caller_state_restore(&call->caller);
    request_call_real(call->request, call->request->arguments);
    call->caller = caller_state_save();
}

static void pass_on(struct distributed_call *call, const char *reason)
{
    double began = clock_seconds(), nested_before = reported_seconds;
    call_real_routine(call);
    report_followed(call->request, reason, began, nested_before);
}

static struct order await_order(const struct process_grid *grid)
{
    struct order order;
    channel_await(&grid->channel, grid->leader);
    channel_receive(&grid->channel, grid->leader, &order, sizeof order);
    return order;
}

static void follow(struct distributed_call *call)
{
    double began = clock_seconds(), nested_before = reported_seconds;
    struct transfer transfer = {call->request, .grid = call->grid};
    struct order order = await_order(call->grid);
    if (order.step == ORDER_GATHER) {
        if (!transfer_prepare(&transfer, &order.ticket))
            transfer_gather(&transfer);
        order = await_order(call->grid);
    }
    if (order.step == ORDER_SCATTER)
        transfer_scatter(&transfer, order.found);
    transfer_end(&transfer);
    if (order.step == ORDER_REAL) {
        agree_on_panels(call->request, call->grid);
        call_real_routine(call);
    }
    report_followed(call->request, order.step == ORDER_REAL ? order.reason : NULL, began, nested_before);
}

/* NULL if the leader is to decide. */
static const char *vote(const struct distributed_call *call)
{
    const struct distributed_request *request = call->request;
    const struct settings *settings = settings_in_force();
    struct ballot own = {comparison_of(request_fingerprint(request)), !request->fits_local_arrays,
                         settings->skip && settings_skips(settings, request->signature->name),
                         settings->offload == OFFLOAD_NEVER,
                         settings->offload == OFFLOAD_AUTO && !caller_rounds_to_nearest(&call->caller)},
                  all = {0};
    channel_join(&call->grid->channel, &own, &all, offsetof(struct ballot, rounds_otherwise) + sizeof(bool));
    /* The result is then to be the real routine's, to the bit. */
    inside_real_routine |= all.skipped;
    return all.invalid || comparison_differs(all.call) ? "a rank's arguments are invalid, or not the others'"
           : all.skipped                               ? "ULMS_SKIP names the routine"
           : all.switched_off                          ? "ULMS_OFFLOAD is never on a rank"
           : all.rounds_otherwise                      ? "the program has chosen a rounding mode"
                                                       : NULL;
}

static void meet(void *context)
{
    struct distributed_call *call = context;
    meeting.inside = true;
    const char *objection = vote(call);
    if (objection) {
        pass_on(call, objection);
        return;
    }
    channel_make_private(&call->grid->channel);
    if (call->grid->channel.rank == call->grid->leader) {
        caller_state_restore(&call->caller);
        lead_call(call->request, call->grid);
        call->caller = caller_state_save();
    } else {
        follow(call);
    }
}

static void part_ways(void *context)
{
    meeting.inside = false;
    meeting.panel_width = 0;
    inside_real_routine = ((const struct distributed_call *)context)->outer_inside_real_routine;
}

/* NULL if the ranks are to meet. */
static const char *screen(struct distributed_call *call, const struct message_library *library)
{
    static const char small[] = "the call is small";
    struct distributed_request *request = call->request;
    bool is_small = request_is_small(request);
    if (is_small && !small_calls_may_count)
        return small;
    const struct process_grid *grid = call->grid = grid_of(library, request_context(request));
    if (!grid || grid->obstacle)
        return grid ? grid->obstacle : "ULMS did not see the grid being made";
    if (is_small && !grid->forced)
        return small;
    request_shape_parts(request);
    if (!request_locate_parts(request, grid->channel.shape, grid->channel.place))
        return "the matrices are replicated, unaligned or invalid";
    return request_is_confined(request) ? "the product lies in one row or column of the grid" : NULL;
}

/* Not inlined, so that its arithmetic stays within the saved state. */
__attribute__((noinline)) static bool answer(struct distributed_call *call,
                                             const struct message_library *library)
{
    if (!request_decode(call->request))
        return false;
    const char *reason = screen(call, library);
    if (reason && !calls_are_reported())
        return false;
    if (reason) {
        pass_on(call, reason);
    } else {
        call_guarded(meet, part_ways, call);
        part_ways(call);
    }
    return true;
}

bool dispatch_distributed(struct distributed_request *request, const struct message_library *library)
{
    if (meeting.inside)
        return false;
    struct distributed_call call = {request, NULL, caller_state_save(), inside_real_routine};
    bool answered = answer(&call, library);
    caller_state_restore(&call.caller);
    return answered;
}

static void leave_new_grid(void *call)
{
    (void)call;
    meeting.inside = false;
}

bool dispatch_new_grid(const struct message_library *library, void (*make)(void *call), void *call,
                       const int32_t *context)
{
    if (meeting.inside)
        return false;
    struct caller_state caller = caller_state_save();
    grid_announce(library);
    caller_state_restore(&caller);
    meeting.inside = true;
    call_guarded(make, leave_new_grid, call);
    meeting.inside = false;
    caller = caller_state_save();
    grid_enrol(library, *context);
    caller_state_restore(&caller);
    return true;
}
