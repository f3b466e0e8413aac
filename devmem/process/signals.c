#include "devmem/process/signals.h"

#include "devmem/process/threads.h"

#include <stddef.h>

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
