/* Calls on small integers, whose result is the same in any order of summation. */
#pragma once

#include "devmem/types/call.h"
#include "tests/support/random.h"

#include <stdio.h>

enum { ROUTINE_COUNT = 38 };

struct routine {
    enum family family;
    enum element element;
};

/* Any index names one of the routines. */
struct routine routine_at(uint64_t index);

/* Random options and non-zero alpha; beta is often 0 or 1; leading dimensions are often padded. No data.
 * Dimensions that the family ties together come from m, or from n on the right side. */
struct call random_call(struct rng *rng, struct routine routine, int64_t m, int64_t n, int64_t k);

/* The same with every dimension from 1 to `largest`. */
struct call random_call_up_to(struct rng *rng, struct routine routine, int64_t largest);

void call_print(FILE *file, const struct call *call);

/* Small integers in what the call reads; nothing else is touched. A solve's right-hand side is made from
 * a small solution, and its matrix has a small inverse too, since cuBLAS may invert diagonal blocks. */
void fill_operands(struct rng *rng, const struct call *call);

struct problem {
    struct call call;              /* on memory from malloc, with NaN wherever it must not read */
    size_t bytes[OPERAND_COUNT];   /* from an operand's first element to its last */
    void *expected[OPERAND_COUNT]; /* those bytes after the call */
};

struct problem problem_create(struct rng *rng, struct call shape);

/* Recomputes `expected` after the test has changed the data. */
void problem_expect(struct problem *problem);

/* Whether the output is exact and everything else is as it was. If not, prints the first difference. */
bool problem_solved(const struct problem *problem);

void problem_free(struct problem *problem);
