/* Large simulated kernels go to OpenBLAS, so that real programs run at a bearable speed. */
#include "tests/support/element.h"
#include "tests/support/sim/state.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

static void *library;

/* Beside another OpenBLAS, such as one with 64-bit integers, ours would call into that one's insides unless
 * it is bound deeply. Sanitizers forbid that, so under them it is used only if it is the program's own. */
static void open_library(void)
{
    int beside_another = dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") ? RTLD_NOLOAD : RTLD_DEEPBIND;
    bool program_has_one = dlsym(RTLD_DEFAULT, "openblas_get_config");
    library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL | (program_has_one ? beside_another : 0));
}

void *sim_openblas(const char *symbol)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return library ? dlsym(library, symbol) : NULL;
}

/* Every argument is a pointer, and a routine ignores any beyond its own. */
typedef const void *by_reference;
typedef void fortran_routine(by_reference, by_reference, by_reference, by_reference, by_reference,
                             by_reference, by_reference, by_reference, by_reference, by_reference,
                             by_reference, by_reference, by_reference);

bool openblas_compute(const struct call *call)
{
    char symbol[16];
    snprintf(symbol, sizeof symbol, "%s_", routine_name(call->family, call->element));
    fortran_routine *routine = sim_openblas(symbol);
    const struct matrix a = call->operands[OPERAND_A], b = call->operands[OPERAND_B],
                        c = call->operands[OPERAND_C];
    bool has_b = call_extent(call, OPERAND_B).rows > 0;
    if (!routine || (call->m | call->n | call->k | a.ld | (has_b ? b.ld : 0) | c.ld) > INT_MAX)
        return false;

    int m = (int)call->m, n = (int)call->n, k = (int)call->k, lda = (int)a.ld, ldb = (int)b.ld,
        ldc = (int)c.ld;
    double complex scalars[2];
    void *alpha = &scalars[0], *beta = &scalars[1];
    element_set((struct matrix){alpha, 1}, call->element, 0, 0, scalar_value(call->alpha));
    element_set((struct matrix){beta, 1}, call->element, 0, 0, scalar_value(call->beta));

    if (call->family == FAMILY_GEMM)
        routine(&call->trans_a, &call->trans_b, &m, &n, &k, alpha, a.data, &lda, b.data, &ldb, beta, c.data,
                &ldc);
    else if (family_is_in_place(call->family))
        routine(&call->side, &call->uplo, &call->trans_a, &call->diag, &m, &n, alpha, a.data, &lda, c.data,
                &ldc, NULL, NULL);
    else if (!family_has_triangular_output(call->family))
        routine(&call->side, &call->uplo, &m, &n, alpha, a.data, &lda, b.data, &ldb, beta, c.data, &ldc,
                NULL);
    else if (has_b)
        routine(&call->uplo, &call->trans_a, &n, &k, alpha, a.data, &lda, b.data, &ldb, beta, c.data, &ldc,
                NULL);
    else
        routine(&call->uplo, &call->trans_a, &n, &k, alpha, a.data, &lda, beta, c.data, &ldc, NULL, NULL,
                NULL);
    return true;
}
