#include "slow_lapack.h"

#include <errno.h>
#include <float.h>
#include <stdarg.h>
#include <unistd.h>

static const int one = 1;

int isamax_(const int *n, const float *x, const int *stride)
{
    (void)x, (void)stride;
    return *n == 3 ? 2 : 0;
}

void dgehrd_(const int *n, ...)
{
    (void)n;
    usleep(50000);
}

void dgetrf_(const int *m, const int *n, double *a, const int *lda, int *pivots, int *info)
{
    (void)m, (void)lda;
    dgehrd_(n, &one, &one, a, &one, a, a, &one, info);
    *pivots = 1;
    *info = 0;
}

void dgees_(const char *job, const char *sort, void (*select)(void), ...)
{
    (void)job, (void)sort;
    double a = 1;
    int pivot, info;
    dgehrd_(&one, &one, &one, &a, &one, &a, &a, &one, &info);
    dgetrf_(&one, &one, &a, &one, &pivot, &info);
    select();
}

void dggevx_(int *first, ...)
{
    va_list rest;
    va_start(rest, first);
    int *last = first;
    for (int i = 1; i < GGEVX_ARGUMENTS; i++)
        *(last = va_arg(rest, int *)) = i;
    *last = 0;
    for (int i = 0; i < 4; i++)
        *last += (int)va_arg(rest, size_t);
    va_end(rest);
    volatile double huge = DBL_MAX;
    huge *= 2;
    errno = EDOM;
}
