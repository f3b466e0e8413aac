/* Hands a level-3 call to the dispatcher, with the way back to the caller's own library. */
#include "dispatch/level3/level3.h"
#include "interpose/blas/gemmt.h"
#include "interpose/blas/level3.h"
#include "interpose/entry/entry.h"
#include "interpose/resolve/binding.h"

struct callers_blas {
    struct cpu_blas cpu;
    const struct binding *binding;
    const struct arguments *arguments;
    int word_count;
    void *gemm;
};

static void forward(struct cpu_blas *cpu)
{
    const struct callers_blas *blas = (const struct callers_blas *)cpu;
    if (gemmt_stand_in(blas->binding, blas->arguments))
        return;
    struct outgoing outgoing = outgoing_copy(blas->arguments, blas->word_count);
    outgoing_call(blas->binding->real, &outgoing);
}

static void compute(struct cpu_blas *cpu, const struct call *part)
{
    const struct callers_blas *blas = (const struct callers_blas *)cpu;
    if (family_is_gemmt(part->family))
        gemmt_by_gemm(blas->binding, blas->gemm, part);
    else
        level3_invoke(blas->binding, part->family == FAMILY_GEMM ? blas->gemm : blas->binding->real, part);
}

bool level3_handle(const struct binding *binding, struct arguments *arguments)
{
    struct callers_blas blas = {{binding->provider, forward, compute, {binding_threads, binding}},
                                binding,
                                arguments,
                                0,
                                binding->real};
    struct call call;
    if (!call_is_from_program() || !level3_decode(binding, arguments, &call, &blas.word_count))
        return false;
    if (family_is_gemmt(call.family) && gemmt_may_be_mirrored(binding, arguments, call.element))
        return false;
    if (call.family != FAMILY_GEMM)
        blas.gemm = binding_sibling(binding, routine_name(FAMILY_GEMM, call.element));
    /* Without gemm the CPU could not finish what a failed device left undone. */
    if (!blas.gemm)
        return false;
    dispatch_level3(&call, &blas.cpu);
    return true;
}
