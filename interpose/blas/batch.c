#include "interpose/blas/batch.h"

#include "devmem/types/scalar.h"
#include "dispatch/level3/batched.h"
#include "dispatch/report/log.h"
#include "interpose/entry/entry.h"
#include "interpose/resolve/binding.h"

#include <stdlib.h>

/* gemm's parameters in the letters of signature.c. A grouped call passes an array for each, and then the
 * number of groups and their sizes. A strided one adds a stride after each leading dimension, and then the
 * number of products. */
static const char parameters[] = "tTmnkxAaBbyCc";

struct batch_call {
    struct batched_call call;
    const struct batch_routine *routine;
    struct batch_provider provider;
    struct binding gemm; /* says how the caller would have called gemm */
    const struct outgoing *arguments;
    bool cblas;
};

/* Products of one shape, as the arguments of a gemm call whose matrices are still to be filled in. */
struct group {
    struct outgoing gemm;
    int64_t first, size;
    int matrix_words[OPERAND_COUNT];
    char *matrices[OPERAND_COUNT]; /* the first product's, or an array of all the batch's */
    int64_t strides[OPERAND_COUNT];
};

static void *pointer_in(uintptr_t word)
{
    return (void *)word; // NOLINT(performance-no-int-to-ptr)
}

static int64_t integer_in(const struct batch_call *self, uintptr_t word)
{
    enum width width = self->provider.width;
    return self->cblas ? integer_at(&word, width) : integer_at(pointer_in(word), width);
}

static size_t integer_size(const struct batch_call *self)
{
    return self->provider.width == WIDTH_64 ? sizeof(int64_t) : sizeof(int32_t);
}

static bool passes_scalars_by_value(const struct batch_call *self)
{
    return self->cblas && !element_is_complex(self->routine->gemm.element);
}

static bool is_scalar(char parameter)
{
    return parameter == 'x' || parameter == 'y';
}

static bool is_matrix(char parameter)
{
    return parameter >= 'A' && parameter <= 'C';
}

static bool is_ld(char parameter)
{
    return parameter >= 'a' && parameter <= 'c';
}

static struct group strided_group(const struct batch_call *self)
{
    struct group group = {.gemm = *self->arguments};
    const uintptr_t *from = self->arguments->words + self->cblas;
    int word = self->cblas;
    for (const char *parameter = parameters; *parameter; parameter++) {
        if (is_scalar(*parameter) && passes_scalars_by_value(self))
            continue;
        if (is_matrix(*parameter)) {
            group.matrix_words[*parameter - 'A'] = word;
            group.matrices[*parameter - 'A'] = pointer_in(*from);
        }
        group.gemm.words[word++] = *from++;
        if (is_ld(*parameter))
            group.strides[*parameter - 'a'] = integer_in(self, *from++);
    }
    group.size = integer_in(self, *from);
    while (word < MAX_WORDS)
        group.gemm.words[word++] = 1; /* the options' hidden lengths */
    return group;
}

static struct group listed_group(const struct batch_call *self, int64_t index, int64_t first)
{
    struct group group = {.gemm.words = {self->arguments->words[0]}, .first = first};
    const uintptr_t *from = self->arguments->words + self->cblas;
    size_t scalar_size = element_size(self->routine->gemm.element);
    int word = self->cblas;
    for (const char *parameter = parameters; *parameter; parameter++) {
        char *array = pointer_in(*from++);
        bool option = *parameter == 't' || *parameter == 'T';
        size_t size = is_scalar(*parameter) ? scalar_size
                      : !option             ? integer_size(self)
                      : self->cblas         ? sizeof(int)
                                            : 1;
        char *entry = array + (size_t)index * size;
        if (is_matrix(*parameter)) {
            group.matrix_words[*parameter - 'A'] = word++;
            group.matrices[*parameter - 'A'] = array;
        } else if (is_scalar(*parameter) && passes_scalars_by_value(self)) {
            memcpy(&group.gemm.floats[*parameter - 'x'], entry, size);
        } else if (is_scalar(*parameter) || !self->cblas) {
            group.gemm.words[word++] = (uintptr_t)entry;
        } else {
            group.gemm.words[word++] = (uintptr_t)integer_at(entry, option ? WIDTH_32 : self->provider.width);
        }
    }
    group.size =
        integer_at((char *)pointer_in(from[1]) + (size_t)index * integer_size(self), self->provider.width);
    while (word < MAX_WORDS)
        group.gemm.words[word++] = 1;
    return group;
}

static int64_t group_count(const struct batch_call *self)
{
    return self->routine->strided
               ? 1
               : integer_in(self, self->arguments->words[self->cblas + strlen(parameters)]);
}

/* Steps from a zeroed group to the first, and from each to the next. */
static bool next_group(const struct batch_call *self, int64_t index, struct group *group)
{
    if (index >= group_count(self))
        return false;
    *group =
        self->routine->strided ? strided_group(self) : listed_group(self, index, group->first + group->size);
    return true;
}

static void *matrix_of(const struct batch_call *self, const struct group *group, int operand, int64_t product)
{
    if (!self->routine->strided)
        return ((void **)group->matrices[operand])[group->first + product];
    return group->matrices[operand] +
           product * group->strides[operand] * (int64_t)element_size(self->routine->gemm.element);
}

/* The group's shape as a column-major call, without data. False if gemm would reject it. */
static bool decode_group(const struct batch_call *self, const struct group *group, struct call *shape)
{
    union {
        struct arguments arguments;
        char room[sizeof(struct arguments) + (MAX_WORDS + WORDS_SKIPPED) * sizeof(uintptr_t)];
    } saved;
    memcpy(saved.arguments.floats, group->gemm.floats, sizeof saved.arguments.floats);
    for (int i = 0; i < MAX_WORDS; i++)
        saved.arguments.words[i < WORD_REGISTERS ? i : i + WORDS_SKIPPED] = group->gemm.words[i];
    int word_count;
    return group->size >= 0 && level3_decode(&self->gemm, &saved.arguments, shape, &word_count);
}

/* In a row-major call A and B have changed places. */
static int callers_operand(const struct batch_call *self, int operand)
{
    bool row_major = self->cblas && (int)self->arguments->words[0] == CBLAS_ROW_MAJOR;
    return row_major && operand != OPERAND_C ? OPERAND_A + OPERAND_B - operand : operand;
}

static void visit(const struct batched_call *call, product_visitor *visitor, void *context)
{
    const struct batch_call *self = (const struct batch_call *)call;
    struct group group = {0};
    struct call product;
    for (int64_t index = 0; next_group(self, index, &group) && decode_group(self, &group, &product);
         index++) {
        for (int64_t i = 0; i < group.size; i++) {
            for (int operand = 0; operand < OPERAND_COUNT; operand++)
                product.operands[operand].data = matrix_of(self, &group, callers_operand(self, operand), i);
            visitor(context, &product);
        }
    }
}

/* Saturates. Floating-point arithmetic would raise the caller's flags. */
static uint64_t times(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* Counts the products. False unless every library would accept the call. */
static bool measure(struct batch_call *self)
{
    uint64_t all = 0;
    struct group group = {0};
    struct call shape;
    for (int64_t index = 0; next_group(self, index, &group); index++) {
        if (!decode_group(self, &group, &shape))
            return false;
        if (self->routine->strided &&
            ((group.strides[OPERAND_A] | group.strides[OPERAND_B] | group.strides[OPERAND_C]) < 0 ||
             (uint64_t)group.strides[OPERAND_C] < times(shape.operands[OPERAND_C].ld, shape.n)))
            return false;
        self->call.count += group.size;
        if (__builtin_add_overflow(all, times(times(group.size, shape.m), times(shape.n, shape.k)), &all))
            all = UINT64_MAX;
    }
    self->call.multiplications = self->call.count > 0 ? all / (uint64_t)self->call.count : 0;
    return self->call.count > 0;
}

/* A caller with 64-bit integers may have only a gemm with 32-bit ones. */
static void require_narrow_integers(const struct batch_call *self, const struct call *shape)
{
    const struct matrix *operands = shape->operands;
    if (self->provider.width > self->provider.binding->width &&
        (shape->m | shape->n | shape->k | operands[0].ld | operands[1].ld | operands[2].ld) > INT32_MAX) {
        log_message(LOG_LEVEL_ERROR,
                    "%s: the sizes need 64-bit integers, and no BLAS that takes them is loaded",
                    self->routine->name);
        abort();
    }
}

/* Ends at an invalid group, of which gemm complains once. */
static void compute_with_gemm(const struct batch_call *self)
{
    struct group group = {0};
    bool valid = true;
    for (int64_t index = 0; valid && next_group(self, index, &group); index++) {
        struct call shape;
        valid = decode_group(self, &group, &shape);
        if (valid)
            require_narrow_integers(self, &shape);
        for (int64_t i = 0; i < (valid ? group.size : smaller(group.size, 1)); i++) {
            for (int operand = 0; operand < OPERAND_COUNT; operand++)
                group.gemm.words[group.matrix_words[operand]] =
                    (uintptr_t)matrix_of(self, &group, operand, i);
            outgoing_call(self->provider.binding->real, &group.gemm);
        }
    }
    if (group.size < 0 || group_count(self) < 0)
        log_message(LOG_LEVEL_ERROR, "%s: a number of groups or products is negative", self->routine->name);
}

static void forward(struct cpu_blas *cpu)
{
    const struct batch_call *self = (const struct batch_call *)cpu;
    if (self->provider.batched)
        outgoing_call(self->provider.binding->real, self->arguments);
    else
        compute_with_gemm(self);
}

/* PyTorch's MKL has cblas_?gemm_batch but no cblas_?gemm, so a part is a batch of one. Its integers also
 * serve as 32-bit ones, being little-endian. */
static void compute_as_batch(const struct batch_call *self, const struct call *part)
{
    enum { CBLAS_NO_TRANSPOSE = 111 };
    static const char letters[] = "NTC";
    const bool strided = self->routine->strided, by_value = self->cblas && strided;
    const struct matrix *operands = part->operands;
    struct element_slot scalars[] = {scalar_slot(part->alpha, part->element),
                                     scalar_slot(part->beta, part->element)};
    int64_t values[MAX_WORDS];
    struct outgoing outgoing = {{scalars[0].parts[0], scalars[1].parts[0]}, {CBLAS_COLUMN_MAJOR}};
    int word = self->cblas;
    for (const char *parameter = strided ? "tTmnkxAa0Bb1yCc2#" : "tTmnkxAaBbyCc##"; *parameter; parameter++) {
        char name = *parameter;
        if (is_scalar(name)) {
            if (!strided || !passes_scalars_by_value(self))
                outgoing.words[word++] = (uintptr_t)&scalars[name - 'x'];
            continue;
        }
        int64_t *value = &values[word];
        if (name == 't' || name == 'T') {
            char letter = (char)(name == 't' ? part->trans_a : part->trans_b);
            *value = self->cblas ? CBLAS_NO_TRANSPOSE + (strchr(letters, letter) - letters) : letter;
        } else if (name >= '0' && name <= '2') {
            *value = smaller(operands[name - '0'].ld * call_extent(part, name - '0').cols,
                             self->provider.width == WIDTH_64 ? INT64_MAX : INT32_MAX);
        } else {
            *value = is_matrix(name) ? (intptr_t)operands[name - 'A'].data
                     : is_ld(name)   ? operands[name - 'a'].ld
                     : name == 'm'   ? part->m
                     : name == 'n'   ? part->n
                     : name == 'k'   ? part->k
                                     : 1;
        }
        bool direct =
            by_value || (name == '#' && self->cblas && parameter[1]) || (strided && is_matrix(name));
        outgoing.words[word++] = direct ? (uintptr_t)*value : (uintptr_t)value;
    }
    while (word < MAX_WORDS)
        outgoing.words[word++] = 1;
    outgoing_call(self->provider.binding->real, &outgoing);
}

static void compute(struct cpu_blas *cpu, const struct call *part)
{
    const struct batch_call *self = (const struct batch_call *)cpu;
    if (self->provider.batched)
        compute_as_batch(self, part);
    else
        level3_invoke(self->provider.binding, self->provider.binding->real, part);
}

void batch_handle(const struct symbol *symbol, struct batch_provider provider,
                  const struct outgoing *arguments)
{
    const struct batch_routine *routine = symbol->data;
    struct batch_call self = {
        {{provider.binding->provider, forward, compute, {binding_threads, provider.binding}},
         routine->name,
         .visit = visit},
        routine,
        provider,
        {.symbol = symbol, .width = provider.width, .spelling = symbol->spelling},
        arguments,
        spelling_is_cblas(symbol->spelling)};
    if (provider.width != WIDTH_UNKNOWN && call_is_from_program() && measure(&self) &&
        self.call.multiplications >= small_call_limit)
        dispatch_batch(&self.call);
    else
        forward(&self.call.real);
}
