#include "interpose/resolve/loader.h"

#include "devmem/process/lifetime.h"
#include "devmem/process/loader_locks.h"
#include "devmem/process/threads.h"
#include "dispatch/report/log.h"
#include "interpose/entry/spelling.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PATIENCE_SECONDS = 1 };

struct question {
    uintptr_t (*ask)(const struct question *question);
    struct symbol_name name;
    const char *path, *setting;
};

struct errand {
    struct question question;
    uintptr_t answer;
    sem_t answered;
    atomic_int owners;
    atomic_bool settled; /* answered, or given up */
};

/* Errands that were given up and still wait for the loader. Another would fare no better. */
static atomic_int overdue;

static void release(struct errand *errand)
{
    if (--errand->owners == 0)
        free(errand);
}

static void run_errand(void *argument)
{
    struct errand *errand = argument;
    errand->answer = errand->question.ask(&errand->question);
    if (atomic_exchange(&errand->settled, true))
        overdue--;
    sem_post(&errand->answered);
    release(errand);
}

static bool ask_on_thread(const struct question *question, uintptr_t *answer)
{
    if (loader_locked_by_caller()) {
        *answer = question->ask(question);
        return true;
    }
    struct errand *errand = overdue > 0 ? NULL : malloc(sizeof *errand);
    if (!errand)
        return false;
    *errand = (struct errand){.question = *question, .owners = 2};
    sem_init(&errand->answered, 0, 0);
    if (!thread_start("ulms-loader", run_errand, errand)) {
        free(errand);
        return false;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    while (sem_timedwait(&errand->answered, &deadline) != 0 && errno == EINTR)
        continue;
    bool answered = atomic_exchange(&errand->settled, true);
    if (answered)
        *answer = errand->answer;
    else
        overdue++;
    release(errand);
    return answered;
}

static uintptr_t find_global(const struct question *question)
{
    /* RTLD_NEXT is relative to the return address, so this must not become a tail call. */
    void *volatile address = dlsym(RTLD_NEXT, question->name.text);
    return (uintptr_t)address;
}

/* 0 if the loader is busy. */
static uintptr_t ask_about(const char *name, uintptr_t (*ask)(const struct question *question))
{
    struct question question = {.ask = ask};
    strncat(question.name.text, name, sizeof question.name.text - 1);
    uintptr_t answer = 0;
    ask_on_thread(&question, &answer);
    return answer;
}

uintptr_t loader_find_global(const char *name)
{
    return ask_about(name, find_global);
}

static uintptr_t find_first(const struct question *question)
{
    void *volatile address = dlsym(RTLD_DEFAULT, question->name.text);
    return (uintptr_t)address;
}

uintptr_t loader_find_first(const char *name)
{
    return ask_about(name, find_first);
}

/* RTLD_DEFAULT would take in our own scope too. */
static uintptr_t passes_us_by(const struct question *question)
{
    void *first = dlsym(dlopen(NULL, RTLD_LAZY), question->name.text);
    Dl_info found, self;
    return !first ||
           (dladdr(first, &found) && dladdr(passes_us_by, &self) && found.dli_fbase != self.dli_fbase);
}

bool loader_passes_us_by(const char *name)
{
    return ask_about(name, passes_us_by);
}

/* Whether the program's own BLAS would capture this library's inner calls and get them wrong. Otherwise
 * the library is better left to bind as usual, so that it finds the program's xerbla. */
static bool would_be_captured(const char *path)
{
    return (strstr(path, "openblas") && dlsym(RTLD_NEXT, "openblas_get_config")) ||
           (strstr(basename(path), "64") && dlsym(RTLD_NEXT, "dgemm_"));
}

static uintptr_t open_library(const struct question *question)
{
    int binding = would_be_captured(question->path) ? RTLD_DEEPBIND : 0;
    /* These sanitizers end a program that asks for deep binding. */
    if (binding && (dlsym(RTLD_DEFAULT, "__asan_init") || dlsym(RTLD_DEFAULT, "__tsan_init"))) {
        if (question->setting)
            log_message(LOG_LEVEL_WARN,
                        "%s is ignored: under a sanitizer, %s cannot be kept apart from the program's BLAS",
                        question->setting, question->path);
        return 0;
    }
    activity_begin(ACTIVITY_WORKING);
    void *handle = dlopen(question->path, RTLD_LAZY | RTLD_LOCAL | binding);
    activity_end(ACTIVITY_WORKING);
    struct link_map *map;
    if (handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0)
        return (uintptr_t)map->l_ld;
    const char *cause = dlerror();
    if (question->setting)
        log_message(LOG_LEVEL_WARN, "%s is ignored: %s", question->setting, cause);
    return 0;
}

uintptr_t loader_open(const char *path, const char *setting)
{
    struct question question = {.ask = open_library, .path = path, .setting = setting};
    uintptr_t address;
    /* There is no doing without this answer. */
    return ask_on_thread(&question, &address) ? address : open_library(&question);
}
