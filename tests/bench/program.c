/* An ordinary BLAS program that knows nothing of ULMS or NVBLAS. Prints a line of JSON for each case. */
#include "data.h"

#include <dlfcn.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef const char *letter;
typedef const int *integer;
typedef const void *input;
typedef void gemm(letter, letter, integer, integer, integer, input, input, integer, input, integer, input,
                  void *, integer);
typedef void symmetric(letter, letter, integer, integer, input, input, integer, input, integer, input, void *,
                       integer);
typedef void triangular(letter, letter, letter, letter, integer, integer, input, input, integer, void *,
                        integer);
gemm sgemm_, dgemm_, cgemm_, zgemm_;
symmetric dsymm_, dsyr2k_;
triangular dtrmm_, dtrsm_;
void dsyrk_(letter, letter, integer, integer, input, input, integer, input, void *, integer);

static void call_blas(const struct bench_case *c, void *const operands[3])
{
    const float floats[] = {1, 0, (float)c->beta, 0};
    const double doubles[] = {1, 0, c->beta, 0};
    bool single = c->precision == 's' || c->precision == 'c';
    input alpha = single ? (input)floats : doubles, beta = single ? (input)&floats[2] : &doubles[2];
    int lda = case_shape(c, 0).rows, ldb = case_shape(c, 1).rows;
    void *a = operands[0], *b = operands[1], *out = operands[2];
    gemm *multiply =
        single ? (c->precision == 's' ? sgemm_ : cgemm_) : (c->precision == 'd' ? dgemm_ : zgemm_);
    if (c->kind == GEMM)
        multiply(&c->trans_a, &c->trans_b, &c->m, &c->n, &c->k, alpha, a, &lda, b, &ldb, beta, out, &c->m);
    else if (c->kind == SYRK)
        dsyrk_("L", "N", &c->n, &c->k, alpha, a, &lda, beta, out, &c->m);
    else if (c->kind == SYR2K)
        dsyr2k_("L", "N", &c->n, &c->k, alpha, a, &lda, b, &ldb, beta, out, &c->m);
    else if (c->kind == SYMM)
        dsymm_("L", "L", &c->m, &c->n, alpha, a, &lda, b, &ldb, beta, out, &c->m);
    else
        (c->kind == TRMM ? dtrmm_ : dtrsm_)("L", "L", "N", "N", &c->m, &c->n, alpha, a, &lda, out, &c->m);
}

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes ? bytes : 1);
    if (!memory)
        err(1, "cannot allocate %zu bytes", bytes);
    return memory;
}

struct trial {
    const struct bench_case *c;
    void *operands[3];
    int calls;
};

static void fill(const struct trial *trial, int operand)
{
    fill_random(trial->operands[operand], case_bytes(trial->c, operand), trial->c->precision, operand + 1);
}

static double timed_call(void *context)
{
    struct trial *trial = context;
    if (trial->c->fresh) {
        free(trial->operands[2]);
        trial->operands[2] = allocate(case_bytes(trial->c, 2));
    } else if (trial->calls == 1 || (trial->calls && case_reads_output(trial->c))) {
        fill(trial, 2); /* what the warm-up left must not pass the check */
    }
    trial->calls++;
    double began = now();
    call_blas(trial->c, trial->operands);
    return now() - began;
}

static void set_pinned(const struct trial *trial, const char *cudart, bool pinned)
{
    void *library = dlopen(cudart, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        errx(1, "%s", dlerror());
    int (*pin)(void *, size_t, unsigned) = dlsym(library, "cudaHostRegister");
    int (*unpin)(void *) = dlsym(library, "cudaHostUnregister");
    if (!pin || !unpin)
        errx(1, "%s is not the CUDA runtime", cudart);
    for (int i = 0; i < 3; i++) {
        size_t bytes = case_bytes(trial->c, i);
        int status = !bytes ? 0 : pinned ? pin(trial->operands[i], bytes, 0) : unpin(trial->operands[i]);
        if (status)
            errx(1, "%s: pinning failed with CUDA error %d", trial->c->text, status);
    }
}

static bool run_case(const struct options *options, const struct bench_case *c, void *const buffers[3])
{
    struct trial trial = {c, {buffers[0], buffers[1], c->fresh ? NULL : buffers[2]}, 0};
    for (int i = 0; i < (c->fresh ? 2 : 3); i++)
        fill(&trial, i);
    if (c->kind == TRSM) /* a well-conditioned solve */
        for (size_t i = 0; i < (size_t)c->m; i++)
            ((double *)buffers[0])[i + i * c->m] = 2 + 2 * sqrt(c->m);
    struct check check = check_begin(c, trial.operands);
    if (c->pinned)
        set_pinned(&trial, options->cudart, true);
    for (double began = now(); now() - began < options->settle_seconds;)
        timed_call(&trial);
    double seconds = median_seconds(options, timed_call, &trial);
    if (c->pinned)
        set_pinned(&trial, options->cudart, false);
    double error = check_end(check, c, trial.operands);
    if (c->fresh)
        free(trial.operands[2]);
    /* Tight enough to catch TF32. */
    bool right = error < (c->precision == 's' || c->precision == 'c' ? 3e-5 : 1e-12);
    printf("{\"case\": \"%s\", \"seconds\": %.9f, \"calls\": %d, \"error\": \"%.1e\", \"right\": %s}\n",
           c->text, seconds, trial.calls, error, right ? "true" : "false");
    fflush(stdout);
    return right;
}

/* Gets a library through its cold start: calls until they become much faster, or the time is up. No named
 * set has cgemm, so these calls are counted apart. */
static void warm_up(double seconds)
{
    struct bench_case c = case_parse("cgemm:3072x3072x3072");
    struct trial trial = {.c = &c};
    for (int i = 0; i < 3; i++) {
        trial.operands[i] = allocate(case_bytes(&c, i));
        fill(&trial, i);
    }
    double began = now(), first = timed_call(&trial);
    while (now() - began < seconds && timed_call(&trial) > first / 5)
        continue;
    for (int i = 0; i < 3; i++)
        free(trial.operands[i]);
}

/* The next case to run, or NULL. */
static const struct bench_case *next_case(const struct options *options, int done)
{
    long index = done;
    char line[32];
    if (options->prompted)
        index = fgets(line, sizeof line, stdin) ? strtol(line, NULL, 10) : -1;
    return index >= 0 && index < options->case_count ? &options->cases[index] : NULL;
}

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    if (options.warm_seconds > 0)
        warm_up(options.warm_seconds);
    /* The cases share their memory, because touching it for the first time takes longer than they do. */
    void *buffers[3];
    for (int operand = 0; operand < 3; operand++) {
        size_t largest = 0;
        for (int i = 0; i < options.case_count; i++)
            if (case_bytes(&options.cases[i], operand) > largest)
                largest = case_bytes(&options.cases[i], operand);
        buffers[operand] = allocate(largest);
        /* All at once, so that where the pages lie does not depend on the order of the cases. */
        if (options.prompted)
            fill_random(buffers[operand], largest, 'd', 1);
    }
    bool right = true;
    int done = 0;
    for (const struct bench_case *c; (c = next_case(&options, done)); done++)
        right &= run_case(&options, c, buffers);
    for (int operand = 0; operand < 3; operand++)
        free(buffers[operand]);
    free(options.cases);
    return !right;
}
