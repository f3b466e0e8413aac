/* Enough of a BLAS for mixing.c, with an OpenMP team as its threads. */
#include <assert.h>
#include <omp.h>

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void dgemv_(const char *trans, const int *m, const int *n, const double *alpha, const double *a,
            const int *lda, const double *x, const int *incx, const double *beta, double *y, const int *incy)
{
    assert(*trans == 'N' && *alpha == 1 && *beta == 0 && *incx == 1 && *incy == 1 && !omp_in_parallel());
#pragma omp parallel for
    for (int row = 0; row < *m; row++) {
        y[row] = 0;
        for (int col = 0; col < *n; col++)
            y[row] += a[row + col * *lda] * x[col];
    }
}

/* By this ULMS learns the width of the integers. */
void dcopy_(const int *n, const double *x, const int *incx, double *y, const int *incy)
{
    for (int i = 0; i < *n; i++)
        y[i * *incy] = x[i * *incx];
}

void dgemm_(void)
{
    assert(!"every product is offloaded");
}
