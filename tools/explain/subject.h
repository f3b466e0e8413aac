/* The call that `ulms explain` is asked about, of whichever kind. */
#pragma once

#include "tools/explain/explanation.h"

enum { MOST_SIZES = 4 };

/* Letters are 0 when not given. */
struct call_options {
    char trans_a, trans_b, side, uplo, job;
    bool has_beta;
    double beta;
    int grid_rows, grid_columns, nodes; /* likewise */
};

struct subject {
    const struct subject_kind *kind;
    char name[32]; /* in lower case */
    int64_t sizes[MOST_SIZES];
    int size_count;
    struct call_options options;
};

struct subject_kind {
    bool (*has_routine)(const char *name);
    /* Sets the explanation's sizes and title, or complains of the subject's. */
    bool (*describe)(const struct subject *subject, struct explanation *explanation);
    /* Sets its plan. Without GPUs in the budget, the CPU's time is all that is wanted. */
    void (*plan)(const struct subject *subject, const struct budget *budget, struct explanation *explanation);
};

/* In tiled.c, in untiled.c, and in distributed.c. */
extern const struct subject_kind level3_subjects, batch_subjects;
extern const struct subject_kind lapack_subjects, sparse_subjects, vector_subjects;
extern const struct subject_kind distributed_subjects;

/* The plan of a call that is not tiled. `gpu` has the bytes and the bottleneck. */
struct prediction;
void plan_from(struct prediction prediction, struct side_prediction gpu, const struct budget *budget,
               struct plan *plan);

/* The cost models always ask about a first GPU. */
const struct machine *with_a_gpu(const struct machine *machine);

/* Prints a fault of the command line. False. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Complains unless the subject has as many sizes as there are words in `names`. */
bool expect_sizes(const struct subject *subject, const char *names);

/* Complains of any option that is not named in `allowed`, as in "--transa --uplo". */
bool expect_options(const struct subject *subject, const char *allowed);

/* Sets the sizes, and a title that shows them. */
void set_sizes(const struct subject *subject, struct explanation *explanation, int64_t m, int64_t n,
               int64_t k);

bool has_gpus(const struct budget *budget);

/* The type that a routine's letter stands for. */
bool element_of_letter(char letter, enum element *element);
