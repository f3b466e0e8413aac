/* Threads that multiply and solve with matrices of their own, check the results and use the memory again. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

void dsymm_(const char *side, const char *uplo, const INTEGER *m, const INTEGER *n, const double *alpha,
            const double *a, const INTEGER *lda, const double *b, const INTEGER *ldb, const double *beta,
            double *c, const INTEGER *ldc);

void dgesv_(const INTEGER *n, const INTEGER *columns, double *a, const INTEGER *lda, INTEGER *pivots,
            double *b, const INTEGER *ldb, INTEGER *info);

enum { ORDER = 301, ELEMENTS = ORDER * ORDER, ROUNDS = 2, MOST_THREADS = 4 };

/* The rows are those of a diagonal matrix in reverse, so every one is a pivot. */
static void solve(double *a, double *b)
{
    INTEGER n = ORDER, pivots[ORDER], info = -1;
    double expected = b[0] / 2;
    for (int i = 0; i < ELEMENTS; i++)
        a[i] = i % ORDER + i / ORDER == ORDER - 1 ? 2 : 0;
    dgesv_(&n, &n, a, &n, pivots, b, &n, &info);
    if (info != 0 || pivots[1] != ORDER - 1 || b[ELEMENTS - 1] != expected)
        abort();
}

static void *multiply(void *unused)
{
    for (int round = 1; round <= ROUNDS; round++) {
        double *a = malloc(2 * sizeof *a * ELEMENTS), *c = a + ELEMENTS, one = 1, zero = 0;
        INTEGER n = ORDER;
        for (int i = 0; i < ELEMENTS; i++)
            a[i] = round;
        dsymm_("L", "U", &n, &n, &one, a, &n, a, &n, &zero, c, &n);
        for (int i = 0; i < ELEMENTS; i++)
            if (c[i] != round * round * ORDER)
                abort();
        solve(a, c);
        free(a);
    }
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    int others = argc > 1 ? MOST_THREADS - 1 : 0;
    pthread_t threads[MOST_THREADS];
    for (int i = 0; i < others; i++)
        pthread_create(&threads[i], NULL, multiply, NULL);
    multiply(NULL);
    for (int i = 0; i < others; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
