/* Threads that multiply matrices of their own, check them and use the memory again. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

void dgemm_(const char *trans_a, const char *trans_b, const INTEGER *m, const INTEGER *n, const INTEGER *k,
            const double *alpha, const double *a, const INTEGER *lda, const double *b, const INTEGER *ldb,
            const double *beta, double *c, const INTEGER *ldc);

enum { ORDER = 301, ELEMENTS = ORDER * ORDER, ROUNDS = 2, MOST_THREADS = 4 };

static void *multiply(void *unused)
{
    for (int round = 1; round <= ROUNDS; round++) {
        double *a = malloc(2 * sizeof *a * ELEMENTS), *c = a + ELEMENTS, one = 1, zero = 0;
        INTEGER n = ORDER;
        for (int i = 0; i < ELEMENTS; i++)
            a[i] = round;
        dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
        for (int i = 0; i < ELEMENTS; i++)
            if (c[i] != round * round * ORDER)
                abort();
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
