#include "devmem/process/last_thread.h"

#include "devmem/process/threads.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The process whose main thread has left, so that a forked child is not taken for it. */
static _Atomic pid_t headless;
static sigset_t main_signals;

static void note_main_left(void *unused)
{
    (void)unused;
    pthread_sigmask(SIG_SETMASK, NULL, &main_signals);
    headless = getpid();
}

void last_thread_watch(void)
{
    pthread_key_t key;
    if (pthread_key_create(&key, note_main_left) == 0)
        pthread_setspecific(key, &main_signals);
}

/* The driver's threads have these names, unless they inherit one of ours. */
static bool is_drivers(int thread)
{
    struct thread_name name = thread_name(thread);
    const char *rest = name.text + strlen("cuda");
    return strcmp(name.text, "cuda-EvtHandlr") == 0 ||
           (strncmp(name.text, "cuda0", strlen("cuda0")) == 0 && !rest[strspn(rest, "0123456789abcdef")] &&
            strcmp(name.text, thread_name(getpid()).text) != 0);
}

static bool program_has_thread(void)
{
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return true;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        int thread = (int)strtol(entry->d_name, NULL, 10);
        found = thread != 0 && thread != getpid() && !thread_is_ours(thread) && !is_drivers(thread);
    }
    closedir(folder);
    return found;
}

/* Exit handlers are the program's code, so this thread becomes one of its own. */
static void exit_as_program(void *unused)
{
    (void)unused;
    thread_hand_over();
    pthread_sigmask(SIG_SETMASK, &main_signals, NULL);
    exit(EXIT_SUCCESS);
}

void last_thread_check(void)
{
    /* A listing can miss a thread that starts as another ends, so it is made twice. */
    if (headless == getpid() && !program_has_thread() && !program_has_thread() &&
        thread_start("exit", exit_as_program, NULL))
        headless = 0;
}
