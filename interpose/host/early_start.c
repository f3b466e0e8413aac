/* ULMS_START=early: the GPUs start as soon as the process has loaded a BLAS. */
#include "devmem/process/caller_state.h"
#include "dispatch/route/gpus.h"
#include "interpose/entry/spelling.h"
#include "interpose/resolve/objects.h"

#include <stdlib.h>
#include <strings.h>

/* Not atomic, which ThreadSanitizer would instrument. The loader runs one initialiser at a time. */
static volatile bool watching;

static void find_blas(const struct objects *objects, void *found)
{
    const struct object *self = object_at(objects, (uintptr_t)&watching);
    for (enum spelling spelling = 0; spelling < SPELLING_BARE; spelling++) {
        struct symbol_name name = spell(spelling, "dgemm");
        for (const struct object *object = objects->begin; object < objects->end; object++)
            *(bool *)found |= object != self && object_find(object, name.text);
    }
}

static void start_if_blas_is_loaded(void)
{
    struct caller_state caller = caller_state_save();
    bool found = false;
    objects_visit(find_blas, &found);
    watching = !found;
    if (found && settings_in_force()->start_early && may_ever_offload())
        start_gpus();
    caller_state_restore(&caller);
}

/* Reading the settings here would open the config file in every process, BLAS or not. */
__attribute__((constructor)) static void watch_for_blas(void)
{
    const char *start = secure_getenv("ULMS_START");
    if (start && strcasecmp(start, "early") == 0)
        start_if_blas_is_loaded();
}

/* Every library calls this hook of the profiler as it is initialised, if anything defines it; a program
 * that is being profiled has its own. Wrapping dlopen instead would change where it searches. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __gmon_start__(void);

__attribute__((visibility("default"), no_sanitize("address", "thread", "undefined"))) void
__gmon_start__(void)
{
    if (watching)
        start_if_blas_is_loaded();
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
