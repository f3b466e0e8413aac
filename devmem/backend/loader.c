#include "devmem/backend/loader.h"

#include "devmem/backend/choice.h"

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

static bool find_installed(char path[PATH_MAX], const char *folder, const char *file)
{
    return exists(path, folder, "ulms", file) || exists(path, folder, ULMS_MODULES_FROM_BIN, file);
}

/* Tools and tests lie up to three folders down in a build tree. */
static bool find_built(char path[PATH_MAX], const char *folder, bool simulated, const char *file)
{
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

/* A portable build has a back end for each major version. */
static bool find_for_version(char path[PATH_MAX], const char *folder, int major)
{
    char file[32];
    snprintf(file, sizeof file, "libulms-cuda%d.so", major);
    return find_installed(path, folder, file);
}

static void *open_module(const char *path, char *cause, size_t size)
{
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!module)
        snprintf(cause, size, "%s", dlerror());
    return module;
}

/* Opening a back end starts nothing. */
static void *open_suitable_version(const char *folder, char *cause, size_t size)
{
    void *modules[NEWEST_CUDA - OLDEST_CUDA + 1];
    char path[PATH_MAX];
    int count = 0;
    for (int major = cuda_newest_usable(); major >= OLDEST_CUDA; major--)
        if (find_for_version(path, folder, major) && (modules[count] = open_module(path, cause, size)))
            count++;
    return count ? back_end_with_best_libraries(modules, count) : NULL;
}

void *loader_open_back_end(bool simulated, char *cause, size_t size)
{
    const char *file = simulated ? "libulms-sim.so" : "libulms-cuda.so";
    char folder[PATH_MAX], path[PATH_MAX];
    if (own_file(folder)) {
        *strrchr(folder, '/') = '\0';
        if (!simulated && find_for_version(path, folder, OLDEST_CUDA))
            return open_suitable_version(folder, cause, size);
        if (find_installed(path, folder, file) || find_built(path, folder, simulated, file))
            return open_module(path, cause, size);
    }
    snprintf(cause, size, "%s was not found: %s", file,
             simulated ? "simulated devices exist only in a build tree"
                       : "ULMS was built without the CUDA toolkit");
    return NULL;
}
