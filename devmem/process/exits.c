#include "devmem/process/exits.h"

#include "devmem/process/forks.h"
#include "devmem/process/threads.h"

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

/* Its address also names the thread. */
static _Thread_local struct guard *innermost __attribute__((tls_model("initial-exec")));
static void *_Atomic lock_owner;

void tables_lock(void)
{
    double since = 0;
    for (void *none = NULL; !atomic_compare_exchange_weak(&lock_owner, &none, &innermost); none = NULL) {
        since = since ? since : clock_seconds();
        thread_relax(since);
    }
}

void tables_unlock(void)
{
    atomic_store_explicit(&lock_owner, NULL, memory_order_release);
}

AROUND_FORK(FORK_TABLES, tables_lock, tables_unlock, tables_unlock)

/* A second signal's longjmp would come here again. */
static void leave(void *context)
{
    const double long_seconds = 1;
    struct guard *guard = context;
    sigset_t mask = signals_hold(long_seconds);
    if (lock_owner == &innermost)
        tables_unlock();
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

static void spare_if_unhandled(sigset_t *held, int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigdelset(held, number);
}

sigset_t signals_hold(double seconds)
{
    /* Each question is a system call. Even a short job can hang with its device, and must then be killable.
     */
    const double noticeable_seconds = 0.05;
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t held, mask;
    sigfillset(&held);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&held, faults[i]);
    for (int number = 1; seconds > 0 && number < NSIG; number++)
        if (seconds >= noticeable_seconds || number == SIGINT || number == SIGTERM)
            spare_if_unhandled(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, &mask);
    /* Such work includes making and freeing what the program's threads share. */
    hide_from_thread_sanitizer(true);
    return mask;
}

void signals_release(const sigset_t *mask)
{
    hide_from_thread_sanitizer(false);
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}
