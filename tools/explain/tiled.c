/* The subjects that the planner cuts into tiles: level-3 calls, and batches of products. */
#include "dispatch/level3/plan/batch_plan.h"
#include "perfdb/model/kernel.h"
#include "tools/explain/subject.h"

#include <inttypes.h>
#include <string.h>

enum { LARGEST_BATCH = 1 << 20 };

static void set_letter(char *letter, char given, enum element element)
{
    if (given)
        *letter = (char)(given == 'C' && !element_is_complex(element) ? 'T' : given);
}

static struct call call_with_options(struct call call, const struct call_options *options)
{
    set_letter(&call.trans_a, options->trans_a, call.element);
    set_letter(&call.trans_b, options->trans_b, call.element);
    set_letter(&call.side, options->side, call.element);
    set_letter(&call.uplo, options->uplo, call.element);
    call.beta.real = options->beta;
    if (call.side == 'R')
        call.k = call.n;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t rows = call_extent(&call, operand).rows;
        call.operands[operand].ld = rows > 0 ? rows : 1;
    }
    return call;
}

static const char *options_of(enum family family)
{
    if (family == FAMILY_GEMM)
        return "--transa --transb --beta";
    if (family_is_gemmt(family))
        return "--transa --transb --uplo --beta";
    if (family_is_rank_update(family))
        return "--transa --uplo --beta";
    return family_is_in_place(family) ? "--transa --side --uplo" : "--side --uplo --beta";
}

static bool is_level3(const char *name)
{
    return kernel_by_name(name, &(enum family){0}, &(enum element){0});
}

static struct call call_of(const struct subject *subject)
{
    enum family family = 0;
    enum element element = 0;
    kernel_by_name(subject->name, &family, &element);
    const int64_t *sizes = subject->sizes;
    return call_with_options(
        call_of_shape(family, element, sizes[0], sizes[1], sizes[subject->size_count > 2 ? 2 : 1]),
        &subject->options);
}

/* Any routine may be given M N K if they agree. */
static bool describe_call(const struct subject *subject, struct explanation *explanation)
{
    struct call call = call_of(subject);
    bool update = family_has_triangular_output(call.family);
    bool agree = subject->size_count == 3 && call.n == subject->sizes[1] && call.k == subject->sizes[2];
    if (!expect_options(subject, options_of(call.family)) ||
        (!agree && !expect_sizes(subject, call.family == FAMILY_GEMM ? "M N K"
                                          : update                   ? "N K"
                                                                     : "M N")))
        return false;
    bool hermitian = call.family == FAMILY_HERK || call.family == FAMILY_HER2K;
    if (family_is_rank_update(call.family) && call.trans_a == (hermitian ? 'T' : 'C'))
        return complain("%s does not take --trans %c", subject->name, call.trans_a);
    set_sizes(subject, explanation, call.m, call.n, call.k);
    explanation->flops = call_flops(&call);
    explanation->tiled = true;
    return true;
}

static void plan_level3(const struct subject *subject, const struct budget *budget,
                        struct explanation *explanation)
{
    struct call call = call_of(subject);
    if (!has_gpus(budget)) {
        const struct processor *cpu = &explanation->machine->host.processor;
        double seconds = kernel_seconds(cpu, &call);
        explanation->plan.cpu = (struct side_prediction){.seconds = seconds, .joules = seconds * cpu->watts};
        return;
    }
    plan_call(&call, explanation->machine, budget, &explanation->plan);
    explanation->floor_seconds = plan_floor_seconds(&call, explanation->machine);
}

const struct subject_kind level3_subjects = {is_level3, describe_call, plan_level3};

static bool is_batch(const char *name)
{
    return element_of_letter(name[0], &(enum element){0}) &&
           (strcmp(name + 1, "gemm_batch") == 0 || strcmp(name + 1, "gemm_batch_strided") == 0);
}

static struct call product_of(const struct subject *subject)
{
    enum element element = 0;
    element_of_letter(subject->name[0], &element);
    const int64_t *sizes = subject->sizes;
    return call_with_options(call_of_shape(FAMILY_GEMM, element, sizes[0], sizes[1], sizes[2]),
                             &subject->options);
}

static bool describe_batch(const struct subject *subject, struct explanation *explanation)
{
    if (!expect_sizes(subject, "M N K COUNT") || !expect_options(subject, options_of(FAMILY_GEMM)))
        return false;
    int64_t count = subject->sizes[3];
    if (count < 1 || count > LARGEST_BATCH)
        return complain("a batch's count is from 1 to %d", LARGEST_BATCH);
    struct call product = product_of(subject);
    set_sizes(subject, explanation, product.m, product.n, product.k);
    size_t length = strlen(explanation->title);
    snprintf(explanation->title + length, sizeof explanation->title - length, " count=%" PRId64, count);
    explanation->flops = (double)count * call_flops(&product);
    explanation->tiled = true;
    return true;
}

/* The products share no operand. */
static void plan_products(const struct subject *subject, const struct budget *budget,
                          struct explanation *explanation)
{
    struct call product = product_of(subject);
    struct batch batch;
    explanation->plan.reason = "out of host memory";
    if (batch_create(&batch, (int32_t)subject->sizes[3])) {
        while (batch.count < subject->sizes[3])
            batch_add(&batch, &product);
        if (has_gpus(budget) && product.k > 0)
            plan_batch(&batch, explanation->machine, budget, &explanation->plan);
        else
            explanation->plan = (struct plan){.reason = "the call is empty",
                                              .cpu = batch_on_cpu(&batch, explanation->machine, budget)};
    }
    batch_free(&batch);
}

const struct subject_kind batch_subjects = {is_batch, describe_batch, plan_products};
