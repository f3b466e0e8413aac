/* What each routine means for a part of its output: which tiles one term reads, and which kernel
 * computes it. Off the diagonal every term is a gemm. */
#pragma once

#include "devmem/copy/block.h"
#include "dispatch/graph/graph.h"

struct tile {
    enum operand operand;
    struct region region;
    unsigned mask;
};

struct product {
    struct call kernel; /* without data */
    int input_count;
    struct tile inputs[2]; /* the kernel's A and B */
};

/* The term's output and inner span each lie on the diagonal exactly, or wholly off it. */
struct product term_product(const struct call *call, const struct term *term);

/* Of a tile that goes home to the host only the triangle is kept, so there a gemmt may fill the whole square.
 * In the program's GPU memory it stays a gemmt, to be launched piece by piece. */
static inline struct call kernel_on_gpu(const struct call *kernel, enum memory_kind output)
{
    return output < MEMORY_MANAGED ? gemmt_as_square(kernel) : *kernel;
}

/* Which elements of a region of the output the call owns; the region lies as above. */
unsigned output_mask(const struct call *call, struct region region);

/* For symm, hemm, trmm and trsm: the rows or columns of an output region that A's diagonal runs along. */
struct span diagonal_span(const struct call *call, struct region output);

/* For trmm and trsm: whether a row or column of the result draws on those before it, or those after. */
bool draws_on_earlier(const struct call *call);

/* Whether two calls name the very same matrix as that operand. */
bool share_operand(const struct call *first, const struct call *second, enum operand operand);

struct stretch {
    char *start;
    size_t bytes;
};

/* From the lowest address of these calls' outputs to the highest. */
struct stretch outputs_stretch(const struct call *calls, int32_t count);

static inline bool family_has_two_products(enum family family)
{
    return family == FAMILY_SYR2K || family == FAMILY_HER2K;
}
