/* Makes random vector calls twice: on ordinary memory, which the real BLAS computes, and on a mix with GPU
 * memory in it. Elements are small integers, so the results must agree exactly, norms aside.
 *
 * usage: client BLAS_LIBRARY CALLS [hidden-result]. Prints how many calls should take each route. */
#include "tests/dispatch/vector/memory.h"
#include "tests/support/element.h"
#include "tests/support/random.h"

#include <assert.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum operation { GEMV, AXPY, DOTU, DOTC, SCAL, REAL_SCAL, NRM2, COPY, OPERATION_COUNT };
enum { A, X, Y, OPERANDS, MOST_PLACEMENTS = 8 };

struct trial {
    enum operation operation;
    enum element element;
    bool cblas, row_major;
    char trans;
    /* Their low halves serve as 32-bit integers. */
    int64_t m, n, lda, x_step, y_step;
    double complex alpha, beta;
    int64_t counts[OPERANDS]; /* elements from the first to the last, and one beyond; 0 if unused */
};

static struct rng rng = {5};
static bool hidden_result;

static void name_routine(const struct trial *trial, char *name, size_t size)
{
    static const char *const names[OPERATION_COUNT][ELEMENT_COUNT] = {
        {"sgemv", "dgemv", "cgemv", "zgemv"},   {"saxpy", "daxpy", "caxpy", "zaxpy"},
        {"sdot", "ddot", "cdotu", "zdotu"},     {"sdot", "ddot", "cdotc", "zdotc"},
        {"sscal", "dscal", "cscal", "zscal"},   {"sscal", "dscal", "csscal", "zdscal"},
        {"snrm2", "dnrm2", "scnrm2", "dznrm2"}, {"scopy", "dcopy", "ccopy", "zcopy"},
    };
    bool sub = (trial->operation == DOTU || trial->operation == DOTC) && element_is_complex(trial->element);
    snprintf(name, size, "%s%s%s", trial->cblas ? "cblas_" : "", names[trial->operation][trial->element],
             !trial->cblas ? "_"
             : sub         ? "_sub"
                           : "");
}

struct argument_list {
    const struct trial *trial;
    uintptr_t words[12];
    double floats[2], scalars[2][2];
    int word_count, scalar_count;
};

static void push(struct argument_list *list, const void *pointer)
{
    list->words[list->word_count++] = (uintptr_t)pointer;
}

static void push_integer(struct argument_list *list, const int64_t *integer)
{
    list->words[list->word_count++] = list->trial->cblas ? (uintptr_t)*integer : (uintptr_t)integer;
}

static void push_scalar(struct argument_list *list, double complex value)
{
    const struct trial *trial = list->trial;
    double *scalar = list->scalars[list->scalar_count];
    element_set((struct matrix){scalar, 1}, trial->element, 0, 0, value);
    if (trial->cblas && (!element_is_complex(trial->element) || trial->operation == REAL_SCAL))
        list->floats[list->scalar_count] = scalar[0];
    else
        push(list, scalar);
    list->scalar_count++;
}

static void push_operands(struct argument_list *list, void *const operands[OPERANDS])
{
    const struct trial *trial = list->trial;
    if (trial->operation == GEMV) {
        if (trial->cblas) {
            push_integer(list, &(int64_t){trial->row_major ? 101 : 102});
            push_integer(list, &(int64_t){trial->trans == 'N' ? 111 : trial->trans == 'T' ? 112 : 113});
        } else {
            push(list, &trial->trans);
        }
        push_integer(list, &trial->m);
    }
    push_integer(list, &trial->n);
    if (trial->operation <= AXPY || trial->operation == SCAL || trial->operation == REAL_SCAL)
        push_scalar(list, trial->alpha);
    const int64_t *const steps[] = {&trial->lda, &trial->x_step, &trial->y_step};
    for (int i = 0; i < OPERANDS; i++) {
        if (i == Y && trial->operation == GEMV)
            push_scalar(list, trial->beta);
        if (trial->counts[i]) {
            push(list, operands[i]);
            push_integer(list, steps[i]);
        }
    }
}

static double complex invoke(const struct trial *trial, void *routine, void *const operands[OPERANDS])
{
    bool dot = trial->operation == DOTU || trial->operation == DOTC;
    bool complex_dot = dot && element_is_complex(trial->element);
    bool single = trial->element == ELEMENT_S || trial->element == ELEMENT_C;
    double complex stored = 0;
    struct argument_list list = {.trial = trial};
    if (complex_dot && !trial->cblas && hidden_result)
        push(&list, &stored);
    push_operands(&list, operands);
    if (complex_dot && trial->cblas)
        push(&list, &stored);
    const uintptr_t *w = list.words;
#define CALL(type) \
    ((type(*)(double, double, ...))routine)(list.floats[0], list.floats[1], w[0], w[1], w[2], w[3], w[4], \
                                            w[5], w[6], w[7], w[8], w[9], w[10], w[11])
    if (complex_dot && !trial->cblas && !hidden_result)
        return single ? CALL(float complex) : CALL(double complex);
    if (trial->operation == NRM2 || (dot && !complex_dot))
        return single ? CALL(float) : CALL(double);
    CALL(void);
    return element_get((struct matrix){&stored, 1}, trial->element, 0, 0);
}

static double complex random_value(void)
{
    double real = (double)random_between(&rng, -3, 3);
    return CMPLX(real, (double)random_between(&rng, -3, 3));
}

static int64_t random_step(enum operation operation)
{
    /* Libraries disagree on what scal and nrm2 do without a positive step. */
    if (operation == SCAL || operation == REAL_SCAL || operation == NRM2)
        return random_between(&rng, 1, 3);
    if (operation != GEMV && random_one_in(&rng, 12))
        return 0;
    int64_t step = random_between(&rng, 1, 3);
    return random_one_in(&rng, 2) ? step : -step;
}

static struct trial random_trial(void)
{
    struct trial trial = {.operation = random_one_in(&rng, 4)
                                           ? GEMV
                                           : (enum operation)random_between(&rng, 0, OPERATION_COUNT - 1)};
    enum operation operation = trial.operation;
    trial.element = (enum element)random_between(&rng, 0, ELEMENT_COUNT - 1);
    trial.cblas = random_one_in(&rng, 2);
    trial.row_major = trial.cblas && random_one_in(&rng, 2);
    trial.trans = random_letter(&rng, "NTC");
    trial.m = random_between(&rng, 1, 40);
    trial.n = random_between(&rng, 1, operation != GEMV && random_one_in(&rng, 10) ? 5000 : 40);
    trial.lda = (trial.row_major ? trial.n : trial.m) + random_between(&rng, 0, 2);
    trial.x_step = random_step(operation);
    trial.y_step = random_step(operation);
    trial.alpha = random_value();
    trial.beta = random_one_in(&rng, 3) ? 0 : random_value();
    if (!element_is_complex(trial.element) || operation == REAL_SCAL)
        trial.alpha = creal(trial.alpha);
    int64_t x_length = operation == GEMV && trial.trans != 'N' ? trial.m : trial.n;
    int64_t y_length = operation == GEMV && trial.trans == 'N' ? trial.m : trial.n;
    trial.counts[A] = operation == GEMV ? trial.lda * (trial.row_major ? trial.m : trial.n) : 0;
    trial.counts[X] =
        operation == SCAL || operation == REAL_SCAL ? 0 : (x_length - 1) * labs(trial.x_step) + 2;
    trial.counts[Y] = operation == NRM2 ? 0 : (y_length - 1) * labs(trial.y_step) + 2;
    return trial;
}

static bool runs_on_gpu(const struct trial *trial)
{
    return !(trial->operation <= AXPY && trial->alpha == 0) &&
           (trial->n == 1 || (trial->x_step && trial->y_step));
}

static bool is_resident(struct placement placement)
{
    return placement.kind == MEMORY_DEVICE || placement.kind == MEMORY_MANAGED;
}

static const struct placement *placements;
static int placement_count;
static void *buffers[MOST_PLACEMENTS][OPERANDS], *pinned[OPERANDS], *ordinary[OPERANDS], *read_back;

/* Gives each operand the same contents in ordinary memory and in a random place, one at least on a GPU. */
static void place_operands(const struct trial *trial, void *placed[OPERANDS])
{
    bool any_resident = false;
    for (int i = 0; i < OPERANDS; i++) {
        size_t bytes = trial->counts[i] * element_size(trial->element);
        if (!bytes)
            continue;
        for (int64_t j = 0; j < trial->counts[i]; j++)
            element_set((struct matrix){ordinary[i], 1}, trial->element, j, 0, random_value());
        bool last = i == Y || (i == X && !trial->counts[Y]);
        int64_t choice = last && !any_resident ? 0 : random_between(&rng, 0, placement_count - 1);
        placed[i] = (char *)buffers[choice][i] + random_between(&rng, 0, 3) * element_size(trial->element);
        any_resident |= is_resident(placements[choice]);
        if (is_resident(placements[choice]))
            memory_write_later(placements[choice], placed[i], memcpy(pinned[i], ordinary[i], bytes), bytes);
        else
            memcpy(placed[i], ordinary[i], bytes);
    }
}

static bool agrees(const struct trial *trial, const char *name)
{
    void *routine = dlsym(RTLD_DEFAULT, name), *placed[OPERANDS] = {0};
    place_operands(trial, placed);
    double complex result = invoke(trial, routine, placed), wanted = invoke(trial, routine, ordinary);
    bool same = cabs(result - wanted) <= (trial->operation == NRM2 ? 1e-5 * cabs(wanted) : 0);
    for (int i = 0; i < OPERANDS; i++) {
        if (trial->counts[i])
            memory_read(read_back, placed[i], trial->counts[i] * element_size(trial->element));
        for (int64_t j = 0; j < trial->counts[i]; j++)
            same &= element_get((struct matrix){read_back, 1}, trial->element, j, 0) ==
                    element_get((struct matrix){ordinary[i], 1}, trial->element, j, 0);
    }
    return same;
}

/* Moving elements forward in place works on a CPU, and would race on a GPU. Takes the CPU's route. */
static bool shifts_in_place(void)
{
    enum { COUNT = 4000 };
    const struct trial trial = {COPY,        ELEMENT_D,   .n = COUNT - 1,
                                .x_step = 1, .y_step = 1, .counts = {0, COUNT, COUNT}};
    double *values = pinned[X], *placed = buffers[0][X], *found = read_back;
    for (int i = 0; i < COUNT; i++)
        values[i] = i;
    memory_write_later(placements[0], placed, values, COUNT * sizeof *values);
    invoke(&trial, dlsym(RTLD_DEFAULT, "dcopy_"), (void *[]){NULL, placed + 1, placed});
    memory_read(found, placed, COUNT * sizeof *values);
    bool shifted = true;
    for (int i = 0; i < COUNT - 1; i++)
        shifted &= found[i] == i + 1;
    return shifted;
}

int main(int argc, char **argv)
{
    assert(argc >= 3);
    if (!dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL))
        return 77;
    hidden_result = argc > 3 && strcmp(argv[3], "hidden-result") == 0;
    placement_count = memory_start(&placements);
    read_back = malloc(BUFFER_BYTES);
    for (int i = 0; i < OPERANDS; i++) {
        ordinary[i] = malloc(BUFFER_BYTES);
        pinned[i] = memory_allocate((struct placement){MEMORY_PINNED, 0});
        for (int choice = 0; choice < placement_count; choice++)
            buffers[choice][i] = memory_allocate(placements[choice]);
    }
    long calls = strtol(argv[2], NULL, 10), on_gpu = 0, wrong = 0;
    for (long call = 0; call < calls; call++) {
        struct trial trial = random_trial();
        char name[32];
        name_routine(&trial, name, sizeof name);
        on_gpu += runs_on_gpu(&trial);
        if (!agrees(&trial, name) && wrong++ < 20)
            fprintf(stderr,
                    "call %ld is wrong: %s trans=%c row_major=%d m=%ld n=%ld steps %ld %ld alpha=%g\n", call,
                    name, trial.trans, trial.row_major, trial.m, trial.n, trial.x_step, trial.y_step,
                    creal(trial.alpha));
    }
    wrong += !shifts_in_place();
    printf("{\"gpu\": %ld, \"cpu\": %ld}\n", on_gpu, calls + 1 - on_gpu);
    return wrong > 0;
}
