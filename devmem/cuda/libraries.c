/* Finds the toolkit's libraries. A process can hold only one library of each name, and cuBLAS works only
 * with the cuBLASLt that it shipped with, so the program's own copies come first, loaded or not. */
#include "devmem/backend/choice.h"
#include "devmem/backend/needs.h"
#include "devmem/cuda/backend.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NVIDIA's wheels: nvidia/cu13/lib, or nvidia/cublas/lib and its kin. */
#define WHEELS "nvidia/*/lib"
#define CUBLAS "libcublas.so." AS_TEXT(CUBLAS_VER_MAJOR)

struct search {
    char beside_cuda[PATH_MAX];  /* the folder of a loaded CUDA library */
    char packages[PATH_MAX];     /* the site-packages that a loaded extension came from */
    char own_packages[PATH_MAX]; /* the one that our wheel is installed in */
};

static int note_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    const char *path = object->dlpi_name;
    if (path[0] != '/')
        return 0;
    const char *name = strrchr(path, '/');
    if (strncmp(name, "/libcublas", strlen("/libcublas")) == 0 &&
        strstr(name, ".so." AS_TEXT(CUBLAS_VER_MAJOR)))
        snprintf(search->beside_cuda, PATH_MAX, "%.*s", (int)(name - path), path);
    if (ULMS_IN_WHEEL && strncmp(name, "/libulms-cuda", strlen("/libulms-cuda")) == 0)
        snprintf(search->own_packages, PATH_MAX, "%.*s/../../..", (int)(name - path), path);
    const char *packages = strstr(path, "-packages/");
    if (packages && !search->packages[0] && strncmp(name, "/libulms", strlen("/libulms")) != 0)
        snprintf(search->packages, PATH_MAX, "%.*s-packages", (int)(packages - path), path);
    return 0;
}

/* What to do with a file that was found. NULL goes on to the next. */
typedef void *visitor(const char *path);

/* A name need not tell the toolkit: CUDA 12 and 13 both have a libcusparse.so.12, and CUDA 11 and 12 a
 * libcusolver.so.11. The names of these dependencies do. */
static bool is_of_another_toolkit(const char *path)
{
    return library_needs(path, "lib@(cublas|nvJitLink).so.!(" AS_TEXT(CUBLAS_VER_MAJOR) ")");
}

/* Judged unopened, since a library that has been loaded may keep its name for good. */
static void *open_file(const char *path)
{
    return is_of_another_toolkit(path) ? NULL : dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void *open_by_name(const char *soname, int mode)
{
    void *library = dlopen(soname, RTLD_NOW | mode);
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0 || !is_of_another_toolkit(map->l_name))
        return library;
    dlclose(library);
    return NULL;
}

static void *accept_file(const char *path)
{
    (void)path;
    return "found";
}

/* Only absolute folders count, so nothing is loaded from the working directory. */
static void *visit_below(const char *folder, const char *pattern, const char *soname, visitor *visit)
{
    char path[2 * PATH_MAX];
    if (!folder || folder[0] != '/')
        return NULL;
    size_t length = 0;
    for (; *folder && length < PATH_MAX; folder++) {
        if (strchr("*?[\\", *folder))
            path[length++] = '\\';
        path[length++] = *folder;
    }
    snprintf(path + length, sizeof path - length, "/%s/%s", pattern, soname);
    glob_t matches;
    void *result = NULL;
    if (glob(path, 0, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc && !result; i++)
            result = visit(matches.gl_pathv[i]);
    globfree(&matches);
    return result;
}

/* The first place is the process itself, and the last the loader's path, where only opening can tell. */
static void *visit_place(int place, const char *soname, visitor *visit)
{
    if (place == 0 || place == LIBRARY_PLACES - 1)
        return open_by_name(soname, place == 0 ? RTLD_NOLOAD : RTLD_LOCAL);
    struct search search = {0};
    dl_iterate_phdr(note_object, &search);
    const struct {
        const char *folder, *pattern;
    } folders[] = {
        {search.beside_cuda, "."},
        {search.packages, WHEELS},
        {search.own_packages, WHEELS},
        {secure_getenv("CONDA_PREFIX"), "lib"},
        {secure_getenv("CUDA_HOME"), "lib*"},
        {secure_getenv("CUDA_PATH"), "lib*"},
        {ULMS_TOOLKIT_LIBDIR, "."},
        {ULMS_TOOLKIT_LIBDIR, "../../../" WHEELS},
        {"/usr/local", "cuda*/lib64"},
    };
    _Static_assert(sizeof folders / sizeof *folders + 2 == LIBRARY_PLACES,
                   "the loader asks about each place");
    return visit_below(folders[place - 1].folder, folders[place - 1].pattern, soname, visit);
}

void *cuda_library_open(const char *soname)
{
    for (int place = 0; place < LIBRARY_PLACES; place++) {
        void *library = visit_place(place, soname, open_file);
        if (library)
            return library;
    }
    const char *cause = dlerror();
    cuda_fail("%s%s; %s", cause ? cause : soname,
              cause ? "" : " is not that of CUDA " AS_TEXT(CUBLAS_VER_MAJOR),
              ULMS_IN_WHEEL ? "install the wheel's extra cu" AS_TEXT(CUBLAS_VER_MAJOR) ", or set CUDA_HOME"
                            : "set CUDA_HOME to the CUDA toolkit's folder");
    return NULL;
}

MODULE_EXPORT bool ulms_has_libraries(int place)
{
    return visit_place(place, CUBLAS, accept_file);
}
