/* The CPU's BLAS as a target. Calls follow each other on the same operands, as in a program's loop, so small
 * ones run from the caches and large ones from memory. */
#include "microbench/level3/level3.h"

#include "devmem/process/threads.h"
#include "dispatch/settings/settings.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

/* Where malloc puts a large block in its page: not on a vector's boundary. */
enum { MALLOC_OFFSET = 16 };

struct cpu_target {
    struct target target;
    char *operands[OPERAND_COUNT];
    void *routines[FAMILY_COUNT][ELEMENT_COUNT];
};

/* Fortran passes everything by address, and the lengths of strings at the end. A routine ignores the
 * arguments that it does not have, so one type serves all. */
typedef const void *address;
typedef void fortran_routine(address, address, address, address, address, address, address, address, address,
                             address, address, address, address, address, address);

union any_scalar {
    float single[2];
    double twice[2];
};

static union any_scalar scalar_of(double value, enum element element)
{
    return element == ELEMENT_S || element == ELEMENT_C ? (union any_scalar){.single = {(float)value}}
                                                        : (union any_scalar){.twice = {value}};
}

/* On a little-endian machine a 64-bit integer reads the same to a library with 32-bit ones. */
static void call_routine(const struct cpu_target *cpu, const struct call *call)
{
    fortran_routine *routine = (fortran_routine *)cpu->routines[call->family][call->element];
    union any_scalar alpha = scalar_of(1, call->element), beta = scalar_of(call->beta.real, call->element);
    address a = cpu->operands[OPERAND_A], lda = &call->operands[OPERAND_A].ld;
    address b = cpu->operands[OPERAND_B], ldb = &call->operands[OPERAND_B].ld;
    address c = cpu->operands[OPERAND_C], ldc = &call->operands[OPERAND_C].ld;
    address m = &call->m, n = &call->n, k = &call->k, uplo = &call->uplo, trans = &call->trans_a;
    address one = (address)1; /* NOLINT(performance-no-int-to-ptr): a string's length */
    switch (call->family) {
    case FAMILY_GEMM:
        routine(trans, &call->trans_b, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc, one, one);
        break;
    case FAMILY_SYMM:
    case FAMILY_HEMM:
        routine(&call->side, uplo, m, n, &alpha, a, lda, b, ldb, &beta, c, ldc, one, one, one);
        break;
    case FAMILY_SYRK:
    case FAMILY_HERK:
        routine(uplo, trans, n, k, &alpha, a, lda, &beta, c, ldc, one, one, one, one, one);
        break;
    case FAMILY_SYR2K:
    case FAMILY_HER2K:
        routine(uplo, trans, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc, one, one, one);
        break;
    default:
        routine(&call->side, uplo, trans, &call->diag, m, n, &alpha, a, lda, c, ldc, one, one, one, one);
    }
}

static double run(struct target *target, const struct call *call, double guess)
{
    struct cpu_target *cpu = (struct cpu_target *)target;
    void **routine = &cpu->routines[call->family][call->element];
    const char *name = routine_name(call->family, call->element);
    if (!*routine) {
        char symbol[16];
        snprintf(symbol, sizeof symbol, "%s_", name);
        *routine = bench_cpu_symbol(target->bench, symbol);
    }
    if (!*routine) {
        bench_fail(target->bench, BENCH_CPU, name, "the CPU's BLAS lacks it");
        return -1;
    }
    int repeats = (int)fmin(1 + 30e-6 / guess, 200);
    double start = clock_seconds();
    for (int i = 0; i < repeats; i++)
        call_routine(cpu, call);
    return (clock_seconds() - start) / repeats;
}

static bool fill(struct target *target, const void *pattern)
{
    char *operands = ((struct cpu_target *)target)->operands[0];
    for (size_t at = 0; at < OPERAND_COUNT * target->operand_bytes; at += PATTERN_BYTES)
        memcpy(operands + at, pattern, PATTERN_BYTES);
    return true;
}

/* A rank-4 update does little but read and write its output. It also gets the threads and clocks going. */
static void measure_bandwidth(struct target *target, struct processor *figures)
{
    int64_t order = (int64_t)sqrt((double)target->operand_bytes / sizeof(double));
    struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, order, order, 4);
    call.beta.real = 1;
    for (double warm = clock_seconds() + 0.1 * target->bench->scale; clock_seconds() < warm;)
        run(target, &call, 1);
    double bytes = 2 * (double)operand_bytes(&call, OPERAND_C);
    struct timing timing = target_time(target, &call, 0.1 * target->bench->scale);
    bench_note(target->bench, BENCH_CPU, "bandwidth", (double[SAMPLE_SIZES]){bytes}, bytes, timing);
    figures->bandwidth = bytes / timing.seconds;
}

void level3_measure_cpu(struct bench *bench)
{
    /* Powers of two would measure collisions in the caches that other sizes do not have. */
    struct cpu_target cpu = {.target = {
                                 .bench = bench,
                                 .gpu = BENCH_CPU,
                                 .operand_bytes = bench_buffer_bytes(bench, 256 << 20),
                                 .gemm_sizes = {16, 64, 160, 400, 1040, 4000, 16000},
                                 .other_sizes = {16, 64, 160, 400, 1040, 2000, 4000, 16000},
                                 .fill = fill,
                                 .run = run,
                                 .measure_own = measure_bandwidth,
                             }};
    if (!bench_cpu_symbol(bench, "dgemm_")) {
        bench_fail(bench, BENCH_CPU, level3_suite.title,
                   settings_get()->cpu_blas
                       ? "the library that ULMS_CPU_BLAS names cannot be opened or has no dgemm_"
                       : "no BLAS found; install OpenBLAS or set ULMS_CPU_BLAS");
        return;
    }
    size_t bytes = cpu.target.operand_bytes;
    char *memory = bench_map(MALLOC_OFFSET + OPERAND_COUNT * bytes);
    if (!memory) {
        bench_fail(bench, BENCH_CPU, level3_suite.title, "out of memory");
        return;
    }
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        cpu.operands[operand] = memory + MALLOC_OFFSET + operand * bytes;
    level3_measure(&cpu.target);
    munmap(memory, MALLOC_OFFSET + OPERAND_COUNT * bytes);
}
