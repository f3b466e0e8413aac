#include "interpose/blas/gemmt.h"

#include "dispatch/report/log.h"
#include "interpose/blas/level3.h"
#include "interpose/resolve/binding.h"
#include "interpose/resolve/loader.h"
#include "interpose/resolve/search.h"

void gemmt_by_gemm(const struct binding *binding, void *gemm, const struct call *call)
{
    for (int64_t i = 0; i < gemmt_piece_count(call); i++) {
        struct call piece = gemmt_piece(call, i);
        level3_invoke(binding, gemm, &piece);
    }
}

static bool is_short(const struct call *call, enum operand operand)
{
    return call->operands[operand].ld < 1 || call->operands[operand].ld < call_extent(call, operand).rows;
}

/* The place of the first invalid argument in the Fortran list, from 1; or 0 for CBLAS's layout. */
static int64_t first_invalid(const struct call *decoded, int layout)
{
    bool swapped = layout == CBLAS_ROW_MAJOR;
    const bool invalid[] = {!swapped && layout != CBLAS_COLUMN_MAJOR,
                            !decoded->uplo,
                            !decoded->trans_a,
                            !decoded->trans_b,
                            decoded->n < 0,
                            decoded->k < 0,
                            [8] = is_short(decoded, swapped ? OPERAND_B : OPERAND_A),
                            [10] = is_short(decoded, swapped ? OPERAND_A : OPERAND_B),
                            [13] = true};
    int64_t place = 0;
    while (!invalid[place])
        place++;
    return place;
}

/* Being little-endian, `place` serves as an integer of either width. */
static void call_xerbla(const struct binding *binding, int64_t place)
{
    struct symbol_name symbol = spell(spelling_fortran(binding->spelling), "xerbla");
    void *own = (void *)loader_find_first(symbol.text); // NOLINT(performance-no-int-to-ptr)
    void (*xerbla)(const char *, const int64_t *, size_t) =
        own ? own : search_beside(binding->real, symbol.text);
    struct symbol_name routine = spell(SPELLING_BARE, binding->symbol->routine);
    for (char *letter = routine.text; *letter; letter++)
        *letter = in_upper_case(*letter);
    if (xerbla)
        xerbla(routine.text, &place, strlen(routine.text));
    else
        log_message(LOG_LEVEL_ERROR, "argument %d of %s is invalid", (int)place, routine.text);
}

bool gemmt_stand_in(const struct binding *binding, const struct arguments *arguments)
{
    if (!binding->lacks_routine)
        return false;
    struct call call;
    if (level3_decode(binding, arguments, &call, &(int){0}))
        gemmt_by_gemm(binding, binding->real, &call);
    else
        call_xerbla(binding, first_invalid(&call, level3_layout(binding, arguments)));
    return true;
}

/* OpenBLAS did so for row-major matrices until 0.3.29, the release that brought gemmtr. */
bool gemmt_may_be_mirrored(const struct binding *binding, const struct arguments *arguments,
                           enum element element)
{
    return level3_layout(binding, arguments) == CBLAS_ROW_MAJOR && !binding->lacks_routine &&
           !binding_sibling(binding, routine_name(FAMILY_GEMMTR, element));
}
