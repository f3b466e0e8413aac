/* Opened locally, it asks dlsym from a scope of its own. Preloaded, it is a malloc wrapper that finds the
 * real one through RTLD_NEXT, and would call itself for ever if that changed meaning. */
#include <dlfcn.h>
#include <stdlib.h>

void plugin_look_up(void *handle, const char *name, void **found);
int cuNotTheDriver(void);
int cuMemFree_v2(void);

void plugin_look_up(void *handle, const char *name, void **found)
{
    *found = dlsym(handle, name);
}

int cuNotTheDriver(void)
{
    return 1;
}

int cuMemFree_v2(void)
{
    return 2;
}

void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    return next(size);
}
