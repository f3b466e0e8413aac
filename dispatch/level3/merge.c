#include "dispatch/level3/merge.h"

#include "devmem/process/loader_locks.h"
#include "devmem/process/tables.h"
#include "devmem/process/threads.h"
#include "dispatch/graph/term.h"
#include "dispatch/level3/batch_job.h"
#include "dispatch/level3/operands.h"
#include "perfdb/model/arithmetic.h"

#include <stdlib.h>

/* All wait for the whole batch, so a short call is not held up by much longer ones. */
static const double most_disparity = 4;
static const double loader_patience_seconds = 1e-3;

/* Freed by the last of its calls. */
struct merger {
    _Atomic int users;
    struct batch batch;
    struct placement placements[OPERAND_COUNT];
    struct batch_job job;
    unsigned raised[];
};

/* Those who still wait for their turn. Under the tables' lock, as are the lists of their followers. */
static struct queued_call *leaders[ELEMENT_COUNT];
static bell dismissals;

static bool may_follow(const struct queued_call *leader, double alone)
{
    return leader && alone < most_disparity * leader->seconds_alone &&
           leader->seconds_alone < most_disparity * alone;
}

double merge_added_seconds(const struct call *call, const struct machine *machine, double alone)
{
    struct placement placements[OPERAND_COUNT] = {0};
    struct traffic all = traffic_of(call, placements);
    double shared = 0;
    tables_lock();
    const struct queued_call *leader = leaders[call->element];
    for (enum operand operand = 0; operand < OPERAND_C && may_follow(leader, alone); operand++)
        shared += share_operand(leader->call, call, operand) ? all.of_operand[operand] : 0;
    tables_unlock();
    if (shared == 0)
        return alone;
    double kernels = kernel_seconds(&machine->gpus[0].processor, call);
    return lesser(alone, greater(kernels, alone * (1 - shared / (all.up + all.down))));
}

static void await_dismissal(const struct queued_call *queued)
{
    for (uint32_t seen = dismissals; queued->following; seen = dismissals)
        bell_await(&dismissals, seen, 0, 0);
}

bool merge_queue(struct queued_call *queued)
{
    struct queued_call **leader = &leaders[queued->call->element];
    tables_lock();
    bool leads = !*leader;
    if (leads)
        *leader = queued;
    tables_unlock();
    /* A follower that held the loader's lock would keep the leader's job from ever ending. */
    if (leads || loader_is_blocked(loader_patience_seconds))
        return true;
    tables_lock();
    bool follows = may_follow(*leader, queued->seconds_alone);
    if (follows) {
        queued->following = true;
        queued->next = (*leader)->next;
        (*leader)->next = queued;
    } else if (!*leader) {
        *leader = queued;
    }
    tables_unlock();
    if (follows) {
        /* A signal that this thread blocked would have its handler run on another. */
        sigset_t held;
        pthread_sigmask(SIG_SETMASK, queued->operation->terms.signal_mask, &held);
        await_dismissal(queued);
        pthread_sigmask(SIG_SETMASK, &held, NULL);
    }
    return !queued->merger;
}

/* Takes no more followers. Returns how many calls there are. */
static int32_t close_ranks(struct queued_call *leader)
{
    tables_lock();
    if (leaders[leader->call->element] == leader)
        leaders[leader->call->element] = NULL;
    tables_unlock();
    int32_t count = 0;
    for (const struct queued_call *queued = leader; queued; queued = queued->next)
        count++;
    return count;
}

/* Without a merger, each goes on alone. */
static void dismiss(struct queued_call *leader, struct merger *merger)
{
    bool followed = leader->next;
    for (struct queued_call *queued = leader, *next; queued; queued = next) {
        next = queued->next;
        queued->next = NULL;
        queued->merger = merger;
        queued->following = false;
    }
    if (followed)
        bell_ring(&dismissals);
}

static void merger_free(struct merger *merger)
{
    batch_job_free(&merger->job);
    batch_free(&merger->batch);
    free(merger);
}

/* False if the calls were left as they were. */
static bool run_together(struct engine *engine, struct queued_call *leader, struct merger *merger)
{
    struct batch *batch = &merger->batch;
    merger->job = (struct batch_job){batch,
                                     leader->machine,
                                     merger->placements,
                                     leader->operation->outcome.routine,
                                     .optional = true,
                                     .execution.raised_by_call = merger->raised};
    for (struct queued_call *queued = leader; queued; queued = queued->next) {
        queued->product = batch->count;
        batch_add(batch, queued->call);
        merger->job.seconds_to_beat += queued->seconds_alone;
    }
    if (batch_survey(batch))
        return false;
    if (output_is_untouched(batch->products, batch->count))
        merger->placements[OPERAND_C].kind = MEMORY_UNTOUCHED;
    batch_job_run(engine, &merger->job);
    return merger->job.status != EXECUTION_NOT_STARTED;
}

bool merge_run(struct engine *engine, struct queued_call *leader)
{
    int32_t count = close_ranks(leader);
    struct merger *merger = count > 1 ? calloc(1, sizeof *merger + (size_t)count * sizeof(unsigned)) : NULL;
    if (merger && batch_create(&merger->batch, count) && run_together(engine, leader, merger)) {
        merger->users = count;
    } else if (merger) {
        merger_free(merger);
        merger = NULL;
    }
    dismiss(leader, merger);
    return merger;
}

void merge_cancel(struct queued_call *leader)
{
    close_ranks(leader);
    dismiss(leader, NULL);
}

void merge_leave(struct queued_call *queued)
{
    await_dismissal(queued);
    if (queued->merger && --queued->merger->users == 0)
        merger_free(queued->merger);
}

void merge_conclude(struct queued_call *queued, struct cpu_blas *cpu)
{
    struct merger *merger = queued->merger;
    queued->operation->raised |= merger->raised[queued->product];
    batch_job_conclude(&merger->job, queued->product, 1, &queued->operation->outcome, cpu);
    merge_leave(queued);
}
