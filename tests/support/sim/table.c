/* The device table of the simulated module: H100-like cards made of host memory. */
#include "tests/support/sim/state.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORKSPACE_BYTES = 2 << 20, HANDICAP_MICROSECONDS = 20000 };

static atomic_int card_count = 1;
static atomic_bool kernels_loaded;
static _Atomic uint64_t enabled_peers[MAX_GPUS];

static enum device_status count(int request, int *cards)
{
    if (sim_attempt(SIM_COUNT) != DEVICE_OK)
        return DEVICE_FAILED;
    *cards = request < 1 ? 1 : request > MAX_GPUS ? MAX_GPUS : request;
    card_count = *cards;
    return DEVICE_OK;
}

static enum device_status attempt_on_card(enum sim_operation operation, int card)
{
    return card < 0 || card >= card_count ? sim_fail("no card %d", card) : sim_attempt(operation);
}

static uint64_t peer_cards(int card)
{
    sim_lock();
    bool linked = sim.config.peers;
    sim_unlock();
    return linked ? ((UINT64_C(1) << card_count) - 1) & ~(UINT64_C(1) << card) : 0;
}

static enum device_status describe(int card, struct device_properties *properties)
{
    if (attempt_on_card(SIM_DESCRIBE, card) != DEVICE_OK)
        return DEVICE_FAILED;
    sim_lock();
    struct sim_config config = sim.config;
    sim_unlock();
    *properties = (struct device_properties){
        .name = "Simulated H100",
        .card = card,
        .simulated = true,
        .uses_cpu_blas = sim.config.openblas,
        .major = 9,
        .multiprocessors = 132,
        .clock_hz = 1.98e9 * config.speeds[card],
        .single_to_double_ratio = config.emulation ? 64 : 2,
        .memory_bytes = config.memory_bytes,
        .l2_bytes = (size_t)50 << 20,
        .memory_bandwidth = 3.35e12 * config.speeds[card],
        .link_bandwidth = 63e9,
        .numa_node = -1,
        .peer_cards = peer_cards(card),
    };
    snprintf(properties->pci_id, sizeof properties->pci_id, "ffff:%02x:00.0", (unsigned char)card);
    return DEVICE_OK;
}

static enum device_status load_kernels(void)
{
    if (sim_attempt(SIM_LOAD) != DEVICE_OK)
        return DEVICE_FAILED;
    kernels_loaded = true;
    return DEVICE_OK;
}

static enum device_status open_card(int card, struct device **device)
{
    if (attempt_on_card(SIM_OPEN, card) != DEVICE_OK)
        return DEVICE_FAILED;
    *device = malloc(sizeof **device);
    if (!*device)
        return sim_fail("out of host memory");
    **device = (struct device){.card = card};
    sim_lock();
    sim.counters.open_cards |= UINT64_C(1) << card;
    sim_unlock();
    return DEVICE_OK;
}

static enum device_status prepare(struct device *device)
{
    if (!kernels_loaded)
        sim_misuse("prepare before load_kernels");
    if (sim_attempt(SIM_PREPARE) != DEVICE_OK)
        return DEVICE_FAILED;
    device->prepared = true;
    return DEVICE_OK;
}

static const char *can_emulate(const struct device_properties *card, size_t *workspace_bytes)
{
    *workspace_bytes = WORKSPACE_BYTES;
    return card->single_to_double_ratio > 2 ? NULL : "the simulated BLAS is too old";
}

static void emulate(struct device *device, int64_t least_side, void *workspace)
{
    device->emulated_from = least_side;
    device->workspace = workspace;
}

static enum device_status enable_peer(struct device *device, int peer_card)
{
    if (attempt_on_card(SIM_PEER, peer_card) != DEVICE_OK)
        return DEVICE_FAILED;
    if (!(peer_cards(device->card) >> peer_card & 1))
        return sim_fail("card %d has no link to card %d", device->card, peer_card);
    enabled_peers[device->card] |= UINT64_C(1) << peer_card;
    return DEVICE_OK;
}

struct transfer {
    struct copy copy;
    struct placement to, from;
};

static void run_copy(void *arguments)
{
    const struct transfer *transfer = arguments;
    const struct copy *copy = &transfer->copy;
    for (size_t run = 0; run < copy->height; run++)
        memcpy((char *)copy->to + run * copy->to_pitch, (const char *)copy->from + run * copy->from_pitch,
               copy->width);

    size_t bytes = copy->width * copy->height;
    int to = transfer->to.card, from = transfer->from.card;
    if (transfer->from.kind == MEMORY_PINNED) {
        sim.counters.bytes_up += bytes;
    } else if (transfer->to.kind == MEMORY_PINNED) {
        sim.counters.bytes_down += bytes;
    } else if (to == from) {
        sim.counters.bytes_local += bytes;
    } else {
        sim.counters.bytes_peer += bytes;
        if (!((enabled_peers[to] >> from | enabled_peers[from] >> to) & 1))
            sim.counters.bytes_unlinked += bytes;
    }
}

static struct placement check_end(const struct copy *copy, const void *memory, size_t pitch, const char *end)
{
    if (copy->height > 1 && pitch < copy->width)
        sim_misuse("copy %s a pitch of %zu, below its width of %zu", end, pitch, copy->width);
    struct placement placement = memory_locate(NULL, memory, (copy->height - 1) * pitch + copy->width);
    if (placement.kind == MEMORY_PAGEABLE)
        sim_misuse("copy %s %p, %zu x %zu bytes with pitch %zu: pageable or out of bounds", end, memory,
                   copy->height, copy->width, pitch);
    return placement;
}

static enum device_status enqueue_copy(struct device *device, struct stream *stream, const struct copy *copy)
{
    if (copy->width == 0 || copy->height == 0)
        return DEVICE_OK;
    struct transfer transfer = {*copy, check_end(copy, copy->to, copy->to_pitch, "to"),
                                check_end(copy, copy->from, copy->from_pitch, "from")};
    return sim_enqueue(device, stream, SIM_COPY, run_copy, &transfer, sizeof transfer);
}

static void run_prefetch(void *arguments)
{
    sim.counters.bytes_prefetched += *(const size_t *)arguments;
}

static enum device_status enqueue_prefetch(struct device *device, struct stream *stream, const void *memory,
                                           size_t bytes)
{
    if (memory_locate(device, memory, bytes).kind != MEMORY_MANAGED)
        sim_misuse("prefetch of %zu bytes at %p, which are not in one managed allocation", bytes, memory);
    return sim_enqueue(device, stream, SIM_PREFETCH, run_prefetch, &bytes, sizeof bytes);
}

struct launch {
    struct call call;
    int card;
    bool emulated;
};

/* As a fixed mantissa would. */
static void lose_digits(const struct call *call)
{
    double first = fabs(real_at(call->operands[OPERAND_A].data, ELEMENT_D, 0));
    double next = fabs(*(double *)matrix_at(call->operands[OPERAND_A], call->element, 0,
                                            call->trans_a == 'N' && call->k > 1));
    if (first > 0x1p40 * next || next > 0x1p40 * first)
        *(double *)call->operands[OPERAND_C].data *= 1 + 0x1p-30;
}

static void run_kernel(void *arguments)
{
    const struct launch *launch = arguments;
    sim.counters.kernels[launch->card]++;
    uint64_t flops = (uint64_t)call_flops(&launch->call);
    sim.counters.flops += flops;
    sim.counters.emulated_flops += launch->emulated ? flops : 0;
    sim_compute(&launch->call);
    enum sim_emulation emulation = sim.config.emulation;
    if (emulation == SIM_LOSSY && launch->emulated)
        lose_digits(&launch->call);
    if (emulation && kernel_is_emulated(&launch->call, 128) && launch->emulated == (emulation == SIM_SLOW))
        usleep(HANDICAP_MICROSECONDS);
}

static void check_option(char option, const char *allowed, const struct call *call)
{
    if (!option || !strchr(allowed, option))
        sim_misuse("%s with option '%c', not one of %s", routine_name(call->family, call->element),
                   option ? option : '0', allowed);
}

static void check_call(const struct call *call)
{
    if (!routine_name(call->family, call->element))
        sim_misuse("a Hermitian kernel on real elements");
    if (family_is_gemmt(call->family))
        sim_misuse("a gemmt kernel, which cuBLAS lacks");
    if (call->family == FAMILY_ADD)
        return;
    bool is_complex = element_is_complex(call->element);
    const char *any_trans = is_complex ? "NTC" : "NT";
    int64_t order = call->k, tied = call->side == 'L' ? call->m : call->n;
    if (call->family == FAMILY_GEMM) {
        check_option(call->trans_a, any_trans, call);
        check_option(call->trans_b, any_trans, call);
        return;
    }
    check_option(call->uplo, "LU", call);
    if (family_has_triangular_output(call->family)) {
        check_option(call->trans_a, call->family == FAMILY_HERK || call->family == FAMILY_HER2K ? "NC" : "NT",
                     call);
        order = call->m;
        tied = call->n;
    } else {
        check_option(call->side, "LR", call);
    }
    if (family_is_in_place(call->family)) {
        check_option(call->trans_a, any_trans, call);
        check_option(call->diag, "NU", call);
    }
    if (order != tied)
        sim_misuse("%s with dimensions that do not agree", routine_name(call->family, call->element));
}

static enum device_status enqueue_kernel(struct device *device, struct stream *stream,
                                         const struct call *call)
{
    static const char *const names[OPERAND_COUNT] = {"a kernel's A", "a kernel's B", "a kernel's C"};
    if (!device->prepared)
        sim_misuse("kernel before prepare");
    check_call(call);
    bool reads_inputs = call->family == FAMILY_ADD || !scalar_is_zero(call->alpha);
    for (enum operand operand = reads_inputs ? OPERAND_A : OPERAND_C; operand < OPERAND_COUNT; operand++) {
        struct region extent = call_extent(call, operand);
        sim_check_matrix(device, call->operands[operand], call->element, extent.rows, extent.cols,
                         names[operand]);
    }
    struct launch launch = {*call, device->card, kernel_is_emulated(call, device->emulated_from)};
    if (launch.emulated)
        sim_check_range(device, device->workspace, WORKSPACE_BYTES, "the workspace of emulation");
    return sim_enqueue(device, stream, SIM_KERNEL, run_kernel, &launch, sizeof launch);
}

MODULE_EXPORT const struct device_table ulms_device_table = {
    .version = DEVICE_TABLE_VERSION,
    .error_text = last_error_text,
    .count = count,
    .describe = describe,
    .load_kernels = load_kernels,
    .open = open_card,
    .prepare = prepare,
    .can_emulate = can_emulate,
    .emulate = emulate,
    .enable_peer = enable_peer,
    .free_memory = memory_free,
    .allocate = memory_allocate,
    .release = memory_release,
    .pin = memory_pin,
    .unpin = memory_unpin,
    .locate = memory_locate,
    .create_stream = stream_create,
    .create_event = event_create,
    .record = event_record,
    .wait = event_wait,
    .query = event_query,
    .drain = stream_drain,
    .drain_card = card_drain,
    .copy = enqueue_copy,
    .prefetch = enqueue_prefetch,
    .kernel = enqueue_kernel,
};
