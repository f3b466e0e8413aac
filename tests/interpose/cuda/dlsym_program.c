/* dlsym_program PLUGIN: prints what dlsym finds. The shim must change none of it. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static void show(const char *label, void *address)
{
    const char *error = dlerror();
    Dl_info info = {.dli_fname = "/nothing"};
    if (address)
        dladdr(address, &info);
    printf("%s: %s, %s\n", label, strrchr(info.dli_fname, '/'), error ? "an error" : "no error");
}

int main(int argc, char **argv)
{
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!plugin)
        return 1;
    errno = EDOM;
    void (*look_up)(void *, const char *, void **) = dlsym(plugin, "plugin_look_up");
    printf("errno kept: %d\n", errno == EDOM);
    void *program = dlopen(NULL, RTLD_NOW);

    static const char *const names[] = {"puts", "plugin_look_up", "cuNotTheDriver", "absent", "",
                                        "cu",   "cuInit"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        void *found = NULL;
        puts(names[i]);
        show("  default", dlsym(RTLD_DEFAULT, names[i]));
        show("  next", dlsym(RTLD_NEXT, names[i]));
        show("  handle", dlsym(plugin, names[i]));
        look_up(RTLD_DEFAULT, names[i], &found);
        show("  default from the plugin", found);
        look_up(RTLD_NEXT, names[i], &found);
        show("  next from the plugin", found);
    }
    show("a hooked name by default", dlsym(RTLD_DEFAULT, "cuLaunchKernel"));
    show("a hooked name in the program", dlsym(program, "cuGetProcAddress_v2"));
    show("a hooked name that is not the driver's", dlsym(plugin, "cuMemFree_v2"));
    show("a hooked name that is absent", dlsym(plugin, "cuMemAlloc_v2"));
    return 0;
}
