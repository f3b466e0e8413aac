/* A LAPACK with no BLAS in it, so that nothing tells the width of its integers. */
__attribute__((visibility("default"))) void dgetrf_(void *m, void *n, void *a, void *lda, void *pivots,
                                                    int *info);

void dgetrf_(void *m, void *n, void *a, void *lda, void *pivots, int *info)
{
    *info = m && n && a && lda && pivots ? 77 : -1;
}
