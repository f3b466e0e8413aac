#include "devmem/backend/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel's name for the mapping stays right after chdir, which a relative LD_PRELOAD does not. */
static bool own_file(char path[PATH_MAX])
{
    FILE *maps = fopen("/proc/thread-self/maps", "re");
    if (!maps) {
        Dl_info self;
        return dladdr((void *)own_file, &self) && self.dli_fname[0] == '/' && realpath(self.dli_fname, path);
    }
    bool found = false;
    char line[PATH_MAX + 128];
    while (!found && fgets(line, sizeof line, maps)) {
        char *rest = NULL;
        uintptr_t start = strtoull(line, &rest, 16);
        uintptr_t end = strtoull(rest + 1, NULL, 16);
        const char *name = strchr(line, '/');
        found = name && (uintptr_t)own_file >= start && (uintptr_t)own_file < end;
        if (found)
            snprintf(path, PATH_MAX, "%.*s", (int)strcspn(name, "\n"), name);
    }
    fclose(maps);
    return found;
}

static bool exists(char path[PATH_MAX], const char *folder, const char *subfolder, const char *file)
{
    return snprintf(path, PATH_MAX, "%s/%s/%s", folder, subfolder, file) < PATH_MAX &&
           access(path, F_OK) == 0;
}

static bool find_back_end(bool simulated, const char *file, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    if (!own_file(folder))
        return false;
    *strrchr(folder, '/') = '\0';
    if (exists(path, folder, "ulms", file) || exists(path, folder, ULMS_MODULES_FROM_BIN, file))
        return true;
    /* Tools and tests lie up to three folders down in a build tree. */
    static const char *const build_roots[] = {".", "..", "../..", "../../.."};
    for (size_t i = 0; i < sizeof build_roots / sizeof *build_roots; i++) {
        char subfolder[64];
        snprintf(subfolder, sizeof subfolder, "%s/%s", build_roots[i],
                 simulated ? "tests/support/sim" : "devmem/cuda");
        if (exists(path, folder, build_roots[i], "build.ninja"))
            return exists(path, folder, subfolder, file);
    }
    return false;
}

void *loader_open_back_end(bool simulated, char *cause, size_t size)
{
    const char *file = simulated ? "libulms-sim.so" : "libulms-cuda.so";
    char path[PATH_MAX];
    if (!find_back_end(simulated, file, path)) {
        snprintf(cause, size, "%s was not found: %s", file,
                 simulated ? "simulated devices exist only in a build tree"
                           : "ULMS was built without the CUDA toolkit");
        return NULL;
    }
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!module)
        snprintf(cause, size, "%s", dlerror());
    return module;
}
