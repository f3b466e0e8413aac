#include "devmem/process/exits.h"

#include "devmem/process/signals.h"
#include "devmem/process/tables.h"

#include <pthread.h>
#include <unwind.h>

/* glibc runs handlers that were pushed this way in longjmp, pthread_exit and cancellation. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct guard {
    struct _pthread_cleanup_buffer buffer;
    struct guard *outer;
    void (*undo)(void *);
    void *context;
};

static _Thread_local struct guard *innermost __attribute__((tls_model("initial-exec")));

/* A second signal's longjmp would come here again. */
static void leave(void *context)
{
    const double long_seconds = 1;
    struct guard *guard = context;
    sigset_t mask = signals_hold(long_seconds);
    tables_unlock_if_held();
    innermost = guard->outer;
    if (guard->undo)
        guard->undo(guard->context);
    guard->undo = NULL;
    signals_release(&mask);
}

/* The unwinder calls this as an exception passes call_guarded. The compiler's own clean-ups would need
 * libgcc_s. Forced unwinding is glibc's, which runs the handler itself. */
__attribute__((used)) static _Unwind_Reason_Code on_unwind(int version, _Unwind_Action actions)
{
    (void)version;
    if ((actions & _UA_CLEANUP_PHASE) && !(actions & _UA_FORCE_UNWIND) && innermost)
        _pthread_cleanup_pop(&innermost->buffer, 1);
    return _URC_CONTINUE_UNWIND;
}

__attribute__((noinline)) void call_guarded(void (*body)(void *), void (*undo)(void *), void *context)
{
    __asm__(".cfi_personality 0x1b, on_unwind"); /* 0x1b: a 32-bit relative address */
    struct guard guard = {.outer = innermost, .undo = undo, .context = context};
    _pthread_cleanup_push(&guard.buffer, leave, &guard);
    innermost = &guard;
    body(context);
    innermost = guard.outer;
    _pthread_cleanup_pop(&guard.buffer, 0);
}
