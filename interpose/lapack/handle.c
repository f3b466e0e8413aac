/* Hands a LAPACK call to the dispatcher, and fills in what the real routine would have besides the result. */
#include "dispatch/lapack/lapack.h"
#include "interpose/entry/entry.h"
#include "interpose/lapack/signature.h"

/* The matrix of the call that the real routine is working on. A driver passes it on to other routines of
 * ours, for which the question is settled. Its level-3 calls are judged afresh. */
static _Thread_local const void *forwarded_matrix __attribute__((tls_model("initial-exec")));

static void forward(void *context)
{
    const struct lapack_call *call = context;
    struct outgoing outgoing = outgoing_copy(call->arguments, call->count);
    const void *outer = forwarded_matrix;
    forwarded_matrix = call->problem.a.data;
    outgoing_call(call->binding->real, &outgoing);
    forwarded_matrix = outer;
}

static void store(const struct lapack_call *call, int position, int64_t index, int64_t value)
{
    if (call->binding->width == WIDTH_64)
        ((int64_t *)pointer_at(call, position))[index] = value;
    else
        ((int32_t *)pointer_at(call, position))[index] = (int32_t)value;
}

static void complete(const struct lapack_call *call)
{
    const struct problem *problem = &call->problem;
    if (call->signature->work)
        lapack_workspace_query(call);
    if (problem->routine == LAPACK_SYEVR) {
        store(call, SYEVR_FOUND, 0, problem->n);
        for (int64_t i = 0; i < problem->left.count; i++) {
            store(call, SYEVR_SUPPORT, 2 * i, 1);
            store(call, SYEVR_SUPPORT, 2 * i + 1, problem->n);
        }
    }
    store(call, call->count, 0, 0);
}

bool lapack_handle(const struct binding *binding, struct arguments *arguments)
{
    const struct lapack_symbol *symbol = binding->symbol->data;
    const struct signature *signature = symbol->signature;
    struct lapack_call call = {
        .binding = binding,
        .arguments = arguments,
        .signature = signature,
        .count = signature->info + (element_is_complex(symbol->element) ? signature->complex_extra : 0),
        .problem = {.routine = signature->routine, .element = symbol->element},
    };
    if (!call_is_from_program() || pointer_at(&call, signature->a) == forwarded_matrix ||
        !lapack_decode(&call) || !lapack_workspace_suffices(&call))
        return false;
    call.problem.tuned_library = binding_sibling(binding, "mkl_get_max_threads") != NULL;
    if (dispatch_lapack(&call.problem, forward, &call))
        complete(&call);
    return true;
}
