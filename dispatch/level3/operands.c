#include "dispatch/level3/operands.h"

#include "devmem/copy/block.h"
#include "dispatch/graph/term.h"
#include "dispatch/route/gpus.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SMALLEST_UNTOUCHED_BYTES = 8 << 20, SAMPLED_PAGES = 3 };

static struct block block_of(const struct call *call, enum operand operand)
{
    return (struct block){call->operands[operand], call->element, call_extent(call, operand), MASK_FULL};
}

bool output_overlaps_input(const struct call *call)
{
    struct block a = block_of(call, OPERAND_A), b = block_of(call, OPERAND_B), c = block_of(call, OPERAND_C);
    return blocks_overlap(&a, &c) || blocks_overlap(&b, &c);
}

struct call without_void_product(const struct call *call)
{
    if (call->k > 0 && !scalar_is_zero(call->alpha))
        return *call;
    struct matrix output = call->operands[OPERAND_C];
    struct call scaling = {FAMILY_GEMM,
                           call->element,
                           'N',
                           'N',
                           .m = call->m,
                           .n = call->n,
                           .operands = {output, output, output}};
    if (!family_is_in_place(call->family))
        scaling.beta = call->beta;
    if (family_has_triangular_output(call->family)) {
        scaling.family = call->family;
        scaling.uplo = call->uplo;
        scaling.trans_b = family_is_general(call->family) ? 'N' : 0;
    }
    return scaling;
}

bool output_is_untouched(const struct call *calls, int32_t count)
{
    size_t written = 0;
    for (const struct call *call = calls; call < calls + count; call++) {
        if (call_reads_output(call) || family_has_triangular_output(call->family))
            return false;
        written += (size_t)call->m * (size_t)call->n * element_size(call->element);
    }
    struct stretch output = outputs_stretch(calls, count);
    if (output.bytes < SMALLEST_UNTOUCHED_BYTES || output.bytes > written + written / 16)
        return false;
    size_t page = (size_t)getpagesize();
    for (size_t sample = 1; sample <= SAMPLED_PAGES; sample++) {
        char *address = output.start + output.bytes / (SAMPLED_PAGES + 1) * sample;
        unsigned char present = 0;
        if (mincore(address - (uintptr_t)address % page, page, &present) != 0 || (present & 1))
            return false;
    }
    return true;
}

void locate_operands(const struct call *call, struct placement placements[OPERAND_COUNT])
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct region extent = call_extent(call, operand);
        placements[operand] = watching_allocations && extent.rows && extent.cols
                                  ? locate_memory(call->operands[operand].data)
                                  : (struct placement){MEMORY_PAGEABLE, 0};
    }
}
