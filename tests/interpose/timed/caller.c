/* Calls slow_lapack.c. Each argument is one step. */
#include "slow_lapack.h"

#include <assert.h>
#include <errno.h>
#include <fenv.h>
#include <setjmp.h>
#include <string.h>

static jmp_buf escape;

static void stay(void)
{
}

static void jump_out(void)
{
    longjmp(escape, 1);
}

static void schur(void (*select)(void), int lwork)
{
    int *x = &lwork;
    if (!setjmp(escape))
        dgees_("N", "S", select, x, x, x, x, x, x, x, x, x, &lwork, x, x);
}

static void pass_many_arguments(void)
{
    int v[GGEVX_ARGUMENTS] = {0};
    const size_t length = 1;
    feclearexcept(FE_ALL_EXCEPT);
    dggevx_(v + 0, v + 1, v + 2, v + 3, v + 4, v + 5, v + 6, v + 7, v + 8, v + 9, v + 10, v + 11, v + 12,
            v + 13, v + 14, v + 15, v + 16, v + 17, v + 18, v + 19, v + 20, v + 21, v + 22, v + 23, v + 24,
            v + 25, v + 26, v + 27, v + 28, length, length, length, length);
    assert(errno == EDOM && fetestexcept(FE_OVERFLOW) && v[GGEVX_ARGUMENTS - 1] == 4);
    for (int i = 0; i < GGEVX_ARGUMENTS - 1; i++)
        assert(v[i] == i);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "many") == 0)
            pass_many_arguments();
        else
            schur(strcmp(argv[i], "jump") == 0 ? jump_out : stay, strcmp(argv[i], "query") == 0 ? -1 : 1);
    return 0;
}
