/* Independent gemm calls of one element type, none of them empty, that run as one pipeline. */
#pragma once

#include "devmem/types/call.h"

struct batch {
    struct call *products;
    int32_t count;
    /* For each product and operand, the first product that has the same matrix as that operand. */
    int32_t (*sources)[OPERAND_COUNT];
};

/* An empty batch with room for `capacity` products. False without memory; free it either way. */
bool batch_create(struct batch *batch, int32_t capacity);

/* Appends a product that shares nothing, as far as is known before batch_survey. */
void batch_add(struct batch *batch, const struct call *product);

/* Finds the shared operands by their addresses. Returns why the products cannot run side by side, or NULL. */
const char *batch_survey(struct batch *batch);

void batch_free(struct batch *batch);
