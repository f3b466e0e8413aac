#include "dispatch/execute/exceptions.h"

#include "devmem/types/scalar.h"
#include "dispatch/graph/term.h"

#include <fenv.h>
#include <stdlib.h>

static unsigned classify(uint64_t magnitude, uint64_t infinity, uint64_t quiet_bit)
{
    if (magnitude <= infinity)
        return magnitude == infinity ? SPECIAL_INFINITY : 0;
    return magnitude & quiet_bit ? SPECIAL_QUIET_NAN : SPECIAL_SIGNALLING_NAN;
}

static unsigned classify_real(const char *number, enum element real)
{
    if (real == ELEMENT_S) {
        uint32_t bits = 0;
        memcpy(&bits, number, sizeof bits);
        return classify(bits & INT32_MAX, 0x7f800000, 1U << 22);
    }
    uint64_t bits = 0;
    memcpy(&bits, number, sizeof bits);
    return classify(bits & INT64_MAX, 0x7ff0000000000000, 1ULL << 51);
}

static unsigned specials_of(const char *number, enum element element)
{
    enum element real = element_real(element);
    return classify_real(number, real) |
           (element_is_complex(element) ? classify_real(number + element_size(real), real) : 0);
}

/* Most marks are repeats, which must not make the threads fight for a cache line. */
static void mark(_Atomic unsigned char *place, unsigned specials)
{
    if (specials & ~*place)
        *place |= (unsigned char)specials;
}

bool exceptions_begin(struct exceptions *exceptions, const struct call *call, unsigned held)
{
    exceptions->call = call;
    mark(&exceptions->everywhere, held);
    if (!call)
        return true;
    mark(&exceptions->everywhere, specials_of((const char *)&call->alpha, ELEMENT_Z) |
                                      specials_of((const char *)&call->beta, ELEMENT_Z));
    exceptions->rows = calloc((size_t)(call->m + call->n) + 1, sizeof *exceptions->rows);
    exceptions->cols = exceptions->rows ? exceptions->rows + call->m : NULL;
    return exceptions->rows;
}

void exceptions_note_unseen_input(struct exceptions *exceptions)
{
    mark(&exceptions->everywhere, SPECIAL_QUIET_NAN);
}

/* Marks all the output that an operand's element enters, and for some a little more. */
static void mark_reach(struct exceptions *exceptions, int operand, int64_t row, int64_t col,
                       unsigned specials)
{
    const struct call *call = exceptions->call;
    if (!call || (call->side && operand == OPERAND_A)) {
        mark(&exceptions->everywhere, specials);
    } else if (call->side || operand == OPERAND_C) {
        mark(call->side == 'R' ? &exceptions->rows[row] : &exceptions->cols[col], specials);
    } else if (family_is_general(call->family) && operand == OPERAND_B) {
        mark(&exceptions->cols[call->trans_b == 'N' ? col : row], specials);
    } else {
        int64_t index = call->trans_a == 'N' ? row : col;
        mark(&exceptions->rows[index], specials);
        if (family_is_rank_update(call->family))
            mark(&exceptions->cols[index], specials);
    }
}

static void mark_input(struct exceptions *exceptions, int operand, const struct block *block,
                       struct matrix packed)
{
    for (int64_t col = 0; col < block->region.cols; col++) {
        for (int64_t row = 0; row < block->region.rows; row++) {
            unsigned specials = specials_of(matrix_at(packed, block->element, row, col), block->element);
            if (specials)
                mark_reach(exceptions, operand, block->region.row + row, block->region.col + col, specials);
        }
    }
}

void exceptions_note_input(struct exceptions *exceptions, int operand, const struct block *block,
                           struct matrix packed)
{
    mark_input(exceptions, operand, block, packed);
    for (int32_t i = 0; i < exceptions->batch_size; i++) {
        struct exceptions *other = &exceptions->batch[i];
        if (other != exceptions && share_operand(other->call, exceptions->call, (enum operand)operand))
            mark_input(other, operand, block, packed);
    }
}

static unsigned flags_for(const struct exceptions *exceptions, int64_t row, int64_t col, unsigned output)
{
    unsigned inputs = exceptions->everywhere;
    if (exceptions->call)
        inputs |= exceptions->rows[row] | exceptions->cols[col];
    bool passed_on = (inputs & SPECIAL_QUIET_NAN) && !(inputs & SPECIAL_SIGNALLING_NAN);
    return (inputs ? 0 : FE_OVERFLOW) | (output == SPECIAL_INFINITY || passed_on ? 0 : FE_INVALID);
}

void exceptions_note_output(struct exceptions *exceptions, const struct block *block, struct matrix packed)
{
    unsigned raised = 0;
    for (int64_t col = 0; col < block->region.cols; col++) {
        struct region owned = owned_column(block, col);
        for (int64_t row = owned.row; row < owned.row + owned.rows; row++) {
            unsigned specials = specials_of(matrix_at(packed, block->element, row, col), block->element);
            if (specials)
                raised |= flags_for(exceptions, block->region.row + row, block->region.col + col, specials);
        }
    }
    exceptions->raised |= raised;
}

/* That makes infinities without any overflow. */
static bool divides_by_zero(const struct call *call)
{
    for (int64_t i = 0; call && call->family == FAMILY_TRSM && call->diag == 'N' && i < call->k; i++)
        if (scalar_is_zero(
                scalar_load(matrix_at(call->operands[OPERAND_A], call->element, i, i), call->element)))
            return true;
    return false;
}

unsigned exceptions_end(struct exceptions *exceptions)
{
    free((void *)exceptions->rows);
    unsigned raised = exceptions->raised;
    return (raised & FE_OVERFLOW) && divides_by_zero(exceptions->call) ? raised & ~(unsigned)FE_OVERFLOW
                                                                       : raised;
}
