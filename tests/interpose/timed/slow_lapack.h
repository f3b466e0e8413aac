/* A LAPACK whose routines only take time and call one another. */
#include <stddef.h>

#pragma GCC visibility push(default)
int isamax_(const int *n, const float *x, const int *stride);
/* Takes 50 ms. */
void dgehrd_(const int *n, ...);
/* Calls dgehrd. */
void dgetrf_(const int *m, const int *n, double *a, const int *lda, int *pivots, int *info);
/* Calls dgehrd, then dgetrf, then `select`. */
void dgees_(const char *job, const char *sort, void (*select)(void), ...);
/* Writes i to the int of its argument i, and the sum of the four hidden lengths to the last. Sets errno and
 * overflows. */
void dggevx_(int *first, ...);
#pragma GCC visibility pop

enum { GGEVX_ARGUMENTS = 29 };
