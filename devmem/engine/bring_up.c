#include "devmem/engine/bring_up.h"

#include "devmem/backend/loader.h"
#include "devmem/copy/numa.h"
#include "devmem/copy/staging.h"
#include "devmem/copy/thread_pool.h"
#include "devmem/process/memory_use.h"
#include "devmem/process/threads.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* CUDA's libraries alone map about this much. */
static const size_t least_address_space = (size_t)1 << 30;

static bool failed(char cause[CAUSE_BYTES], const char *step, const char *error)
{
    snprintf(cause, CAUSE_BYTES, "%s: %.240s", step, error);
    return false;
}

bool bring_up_has_room(char cause[CAUSE_BYTES])
{
    return address_space_left() >= least_address_space ||
           failed(cause, "cannot start the GPU", "the limit on address space (ulimit -v) leaves under 1 GiB");
}

/* Ranks take disjoint sets of cards while there are enough, and share them in turn otherwise. */
static void choose_cards(struct engine *engine, const struct engine_options *options, int visible,
                         int cards[MAX_GPUS])
{
    int offered = options->card_count ? options->card_count : visible;
    /* A launcher that hides cards has split the ranks into groups, and only ours competes for these. */
    int groups = options->node_cards > visible ? options->node_cards / visible : 1;
    int ranks = options->local_ranks > 1 ? (int)divide_up(options->local_ranks, groups) : 1;
    engine->ranks_per_card = (int)divide_up(ranks, offered);
    for (int i = options->local_rank % ranks % offered; i < offered && engine->gpu_count < MAX_GPUS;
         i += ranks)
        cards[engine->gpu_count++] = options->card_count ? options->cards[i] : i;
}

static bool describe_gpus(struct engine *engine, const struct engine_options *options,
                          char cause[CAUSE_BYTES])
{
    const struct device_table *table = engine->table;
    int cards[MAX_GPUS], visible = 0;
    if (table->count(options->simulated, &visible) != DEVICE_OK)
        return failed(cause, "no usable GPU", table->error_text());
    if (visible < 1)
        return failed(cause, "no usable GPU", "none is visible");
    choose_cards(engine, options, visible, cards);
    for (int i = 0; i < engine->gpu_count; i++) {
        if (cards[i] >= visible) {
            snprintf(cause, CAUSE_BYTES, "ULMS_DEVICES names GPU %d, but the last visible one is %d",
                     cards[i], visible - 1);
            return false;
        }
        engine->gpus[i].table = table;
        if (table->describe(cards[i], &engine->gpus[i].properties) != DEVICE_OK)
            return failed(cause, "cannot query the GPU", table->error_text());
    }
    return true;
}

static bool open_card(struct gpu *gpu)
{
    return gpu->table->open(gpu->properties.card, &gpu->device) == DEVICE_OK;
}

static bool create_queues(struct gpu *gpu)
{
    for (int i = 0; i < QUEUE_COUNT; i++)
        if (queue_create(&gpu->queues[i], gpu->table, gpu->device) != DEVICE_OK)
            return false;
    return true;
}

/* The staging pool is touched, and the thread pool started, from this thread. */
static void move_near_gpus(const struct engine *engine)
{
    int node = engine->gpus[0].properties.numa_node;
    for (int i = 1; i < engine->gpu_count; i++)
        node = engine->gpus[i].properties.numa_node == node ? node : -1;
    numa_prefer_node(node, engine->threads);
}

/* Leaves out the cards that refuse, as one does that another process has to itself. */
static bool open_any_card(struct engine *engine)
{
    for (;;) {
        move_near_gpus(engine);
        if (open_card(&engine->gpus[0]))
            return true;
        if (engine->gpu_count == 1)
            return false;
        memmove(engine->gpus, engine->gpus + 1, (size_t)--engine->gpu_count * sizeof *engine->gpus);
    }
}

/* Loading cuBLAS takes about as long as creating a context, so the two run side by side. */
struct kernel_load {
    const struct device_table *table;
    bool loaded;
    char cause[CAUSE_BYTES];
    bell done;
};

static void load_kernels(void *argument)
{
    struct kernel_load *load = argument;
    load->loaded = load->table->load_kernels() == DEVICE_OK ||
                   failed(load->cause, "cannot load the GPU's BLAS", load->table->error_text());
    bell_ring(&load->done);
}

static bool open_first_gpu(struct engine *engine, const struct engine_options *options, bool (*wanted)(void),
                           char cause[CAUSE_BYTES])
{
    if (!describe_gpus(engine, options, cause) || !wanted())
        return false;
    if (!open_any_card(engine) || !create_queues(&engine->gpus[0]))
        return failed(cause, "cannot open the GPU", engine->table->error_text());
    engine->staging = staging_create(engine->table, engine->gpus[0].device, engine->threads);
    return engine->staging || failed(cause, "cannot pin the staging pool", engine->table->error_text());
}

static bool open_with_kernels(struct engine *engine, const struct engine_options *options,
                              bool (*wanted)(void), char cause[CAUSE_BYTES])
{
    static struct kernel_load load;
    load.table = engine->table;
    /* Under a limit, a GPU that does not open must not cost the program the room that cuBLAS takes. */
    bool beside = !mappings_are_limited() && thread_start("ulms-load", load_kernels, &load);
    bool opened = open_first_gpu(engine, options, wanted, cause);
    if (beside)
        bell_await(&load.done, 0, 0, 0);
    else if (opened)
        load_kernels(&load);
    if (!opened || !wanted())
        return false;
    if (!load.loaded) {
        snprintf(cause, CAUSE_BYTES, "%s", load.cause);
        return false;
    }
    if (engine->table->prepare(engine->gpus[0].device) != DEVICE_OK)
        return failed(cause, "cannot prepare the GPU's BLAS", engine->table->error_text());
    for (struct gpu *gpu = engine->gpus; gpu < engine->gpus + engine->gpu_count; gpu++)
        gpu->cannot_emulate = engine->table->can_emulate(&gpu->properties, &gpu->workspace_bytes);
    engine->pool = thread_pool_create(engine->threads);
    return engine->pool || failed(cause, "cannot start", "out of memory");
}

bool bring_up_engine(struct engine *engine, const struct engine_options *options, bool (*wanted)(void),
                     char cause[CAUSE_BYTES])
{
    if (options->bound) {
        cpu_set_t team = affinity_of_team();
        sched_setaffinity(0, sizeof team, &team);
    }
    int widened = affinity_widen();
    engine->threads = (int)smaller(options->threads < 1 ? 1 : options->threads,
                                   widened > 0 ? smaller(widened, MAX_COPY_THREADS) : MAX_COPY_THREADS);
    engine->module = loader_open_back_end(options->simulated > 0, cause, CAUSE_BYTES);
    if (!engine->module)
        return false;
    engine->table = dlsym(engine->module, "ulms_device_table");
    if (!engine->table || engine->table->version != DEVICE_TABLE_VERSION)
        return failed(cause, "cannot use the back end", "it is from another version of ULMS");

    if (open_with_kernels(engine, options, wanted, cause)) {
        engine->open_gpus = 1;
        return true;
    }
    /* A start that is no longer wanted may be running beside CUDA's exit handlers. */
    if (engine->staging && wanted())
        staging_destroy(engine->table, engine->gpus[0].device, engine->staging, engine->threads);
    return false;
}

/* Peer copies work without this, through the host, so a refusal costs only speed. */
static void enable_peer(const struct gpu *gpu, const struct gpu *peer)
{
    int card = peer->properties.card;
    if (card != gpu->properties.card && card < 64 && (gpu->properties.peer_cards >> card & 1))
        gpu->table->enable_peer(gpu->device, card);
}

bool bring_up_gpu(struct engine *engine, int index)
{
    struct gpu *gpu = &engine->gpus[index];
    if (!open_card(gpu) || !create_queues(gpu) || engine->table->prepare(gpu->device) != DEVICE_OK)
        return false;
    for (int i = 0; i < engine->gpu_count; i++) {
        if (engine->open_gpus >> i & 1) {
            enable_peer(gpu, &engine->gpus[i]);
            enable_peer(&engine->gpus[i], gpu);
        }
    }
    engine->open_gpus |= 1U << index;
    return true;
}
