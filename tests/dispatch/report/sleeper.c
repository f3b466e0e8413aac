/* Makes calls whose real routines only sleep, for test_prediction.py. Each argument is one step, as in
 * "gemm 4000 0.2 10 1": the routine, its order, a call's seconds, the calls of each thread, and the threads.
 */
#include "dispatch/lapack/lapack.h"
#include "dispatch/level3/level3.h"
#include "dispatch/vector/kept.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_THREADS = 16 };

static struct {
    char routine[16];
    int order, calls, threads;
    double seconds;
    double *matrices[OPERAND_COUNT];
} step;

static void sleep_for_a_call(void)
{
    usleep((useconds_t)(1e6 * step.seconds));
}

static void real_gemm(struct cpu_blas *cpu)
{
    (void)cpu;
    sleep_for_a_call();
}

static void real_part(struct cpu_blas *cpu, const struct call *part)
{
    (void)cpu;
    double order = step.order;
    usleep((useconds_t)(1e6 * step.seconds * call_flops(part) / (2 * order * order * order)));
}

static void gemm(void)
{
    struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, step.order, step.order, step.order);
    for (int i = 0; i < OPERAND_COUNT; i++)
        call.operands[i] = (struct matrix){step.matrices[i], step.order};
    dispatch_level3(&call, &(struct cpu_blas){.forward = real_gemm, .compute = real_part});
}

static void real_gemv(const struct real_vector_routine *real)
{
    (void)real;
    sleep_for_a_call();
}

static void gemv(void)
{
    struct vector_call call = {VECTOR_GEMV,
                               ELEMENT_D,
                               'T',
                               .m = step.order,
                               .n = step.order,
                               .alpha = {1, 0},
                               .a = {step.matrices[OPERAND_A], step.order},
                               .x = {step.matrices[OPERAND_B], 1},
                               .y = {step.matrices[OPERAND_C], 1}};
    assert(dispatch_kept_vector(&call, &(struct real_vector_routine){.forward = real_gemv}));
}

static void gemv_of_new_matrix(void)
{
    for (size_t i = 0; i < (size_t)step.order; i++)
        step.matrices[OPERAND_A][i * step.order + i]++;
    gemv();
}

/* It spends all its time in a product. */
static void syevd(void)
{
    int room = INT32_MAX, info = 0;
    double *values = step.matrices[OPERAND_B], *work = step.matrices[OPERAND_C];
    struct lapack_call call = {.problem = {.routine = ROUTINE_syevd, .element = ELEMENT_D},
                               .arguments = {"V", "L", &step.order, step.matrices[OPERAND_A], &step.order,
                                             values, work, &room, work, &room, &info},
                               .real = gemm};
    assert(dispatch_lapack(&call));
}

static void *make_calls(void *unused)
{
    void (*call)(void) = strcmp(step.routine, "gemm") == 0       ? gemm
                         : strcmp(step.routine, "gemv") == 0     ? gemv
                         : strcmp(step.routine, "new-gemv") == 0 ? gemv_of_new_matrix
                         : strcmp(step.routine, "syevd") == 0    ? syevd
                                                                 : sleep_for_a_call;
    for (int i = 0; i < step.calls; i++)
        call();
    return unused;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        /* NOLINTNEXTLINE(cert-err34-c): the test writes the steps */
        assert(sscanf(argv[i], "%15s %d %lf %d %d", step.routine, &step.order, &step.seconds, &step.calls,
                      &step.threads) == 5 &&
               step.threads <= MOST_THREADS);
        size_t bytes = sizeof(double) * step.order * step.order;
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            step.matrices[operand] =
                mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (strstr(step.routine, "gemv")) /* pages that were never touched cannot be kept */
            memset(step.matrices[OPERAND_A], 0, bytes);
        pthread_t others[MOST_THREADS] = {0};
        for (int thread = 1; thread < step.threads; thread++)
            pthread_create(&others[thread], NULL, make_calls, NULL);
        make_calls(NULL);
        for (int thread = 1; thread < step.threads; thread++)
            pthread_join(others[thread], NULL);
    }
    return EXIT_SUCCESS;
}
