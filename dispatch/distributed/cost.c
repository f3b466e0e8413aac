#include "dispatch/distributed/cost.h"

#include "perfdb/model/arithmetic.h"

/* Of a threaded library on the same cores. ScaLAPACK seldom does so well, and on several nodes never; but
 * that mistake only forgoes a gain, until the first call has been timed. */
static const double real_efficiency = 0.7;
/* Ranks copy short runs, each with one thread. The leader alone unpacks what comes over the network. */
static const double rank_copy = 3.5e9, network_bandwidth = 2.5e9;
static const double meeting_seconds = 200e-6, far_rank_seconds = 50e-6;
static const double required_gain = 1.2;

enum { NARROWEST_PANEL = 256, WIDEST_PANEL = 2048 };
/* PBLAS and BLACS count a buffer's bytes in an int, and BLACS may hold two panels in one buffer. */
enum { MOST_PANEL_BYTES = 1000000000 };

static double bytes_moved(const struct distributed_request *request)
{
    double bytes = 0;
    for (const struct part *part = request->parts; part < request->parts + PART_COUNT; part++)
        bytes += (double)part_bytes(part) * (part->read + part->written) / (part->mask ? 2 : 1);
    return bytes;
}

/* In wide panels on each node's GPU. The output goes up and down for every panel, and a node receives the
 * inputs' rows and columns that cross its part of it. */
static double spread_seconds(const struct distributed_request *request, int32_t width, double nodes,
                             const struct machine *machine)
{
    const struct part *parts = request->parts;
    double passes = 2 * (double)divide_up(request->product.k, width);
    double link = passes * (double)part_bytes(&parts[ARG_C]) / machine->host.staged_both_ways;
    double inputs = (double)(part_bytes(&parts[ARG_A]) + part_bytes(&parts[ARG_B]));
    return greater(kernel_seconds(&machine->gpus[0].processor, &request->product), link) / nodes +
           inputs / __builtin_sqrt(nodes) / network_bandwidth;
}

void predict_gathering(const struct distributed_request *request, struct spread spread,
                       const struct machine *machine, struct prediction *prediction)
{
    const struct processor *cpu = &machine->host.processor;
    int ranks = spread.shape.row * spread.shape.col, width = panel_width(request, spread.shape);
    double near = (double)spread.near_ranks / ranks, bytes = bytes_moved(request);
    double moving = meeting_seconds + far_rank_seconds * (ranks - spread.near_ranks) +
                    near * bytes / lesser(spread.near_ranks * rank_copy, cpu->bandwidth / 2) +
                    (1 - near) * bytes / network_bandwidth;
    prediction->cpu_seconds *= near / real_efficiency;
    if (width && near < 1)
        prediction->cpu_seconds =
            lesser(prediction->cpu_seconds, spread_seconds(request, width, 1 / near, machine));
    /* On one rank PBLAS hands the GPU the same product, without the copies. */
    if (width && ranks == 1)
        prediction->cpu_seconds = lesser(prediction->cpu_seconds, prediction->gpu_seconds);
    prediction->cpu_joules /= real_efficiency;
    prediction->gpu_seconds += moving;
    prediction->gpu_joules += moving * cpu->watts / near;
    prediction->margin = greater(prediction->margin, required_gain);
}

/* At most how many of a submatrix's rows or columns one place holds. */
static int64_t longest_share(const struct axis *axis, int places)
{
    int64_t block = axis->first_block > axis->block ? axis->first_block : axis->block;
    return smaller(axis->extent / places + block, axis->extent);
}

static int64_t widest_countable_panel(const struct distributed_request *request, struct coordinates shape)
{
    int64_t width = WIDEST_PANEL, elements = MOST_PANEL_BYTES / (int64_t)request->parts[ARG_C].element_bytes;
    for (const struct part *part = request->parts; part <= &request->parts[ARG_C]; part++) {
        width = smaller(width, elements / longest_share(&part->rows, shape.row));
        width = smaller(width, elements / longest_share(&part->cols, shape.col));
    }
    return width;
}

/* PBLAS multiplies panels of 32, which neither a GPU nor a CPU does well. Wider ones take memory, so they
 * stay well below the size of a rank's own parts. */
int32_t panel_width(const struct distributed_request *request, struct coordinates shape)
{
    const struct call *call = &request->product;
    if (!request->signature->is_product || call->family != FAMILY_GEMM)
        return 0;
    int64_t share =
        smaller(smaller(call->m, call->n), call->k) / (shape.row > shape.col ? shape.row : shape.col);
    int64_t width = smaller(share / 2, widest_countable_panel(request, shape));
    return (int32_t)(width / NARROWEST_PANEL * NARROWEST_PANEL);
}

size_t panel_bytes(const struct distributed_request *request, struct coordinates shape)
{
    const struct call *call = &request->product;
    int64_t length = (call->m + call->n + call->k) / smaller(shape.row, shape.col);
    return (size_t)(length * panel_width(request, shape)) * element_size(call->element);
}
