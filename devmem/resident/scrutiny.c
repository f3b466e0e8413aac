#include "devmem/resident/scrutiny.h"

#include "devmem/process/memory_use.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char no_proc[] = "/proc cannot be read";

struct maps {
    FILE *file;
    char *line;
    size_t capacity;
    /* Of the latest line. */
    struct byte_range range;
    bool readable, anonymous, shared;
    const char *name; /* without its folder */
};

static struct maps maps_open(void)
{
    return (struct maps){.file = fopen("/proc/thread-self/maps", "re")};
}

/* Closes the file after its last line. */
static bool maps_next(struct maps *maps)
{
    char modes[5] = "";
    uint64_t inode = 0;
    if (getline(&maps->line, &maps->capacity, maps->file) < 0 ||
        sscanf(maps->line, "%" SCNxPTR "-%" SCNxPTR " %4s %*s %*s %" SCNu64, &maps->range.start,
               &maps->range.end, modes, &inode) != 4) {
        free(maps->line);
        fclose(maps->file);
        return false;
    }
    const char *slash = strrchr(maps->line, '/');
    maps->name = slash ? slash + 1 : "";
    maps->readable = modes[0] == 'r';
    maps->shared = modes[3] != 'p';
    maps->anonymous = inode == 0 && !slash;
    return true;
}

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* These let other processes, or a network card, write to pages behind the page tables' back. */
static bool is_transport(const char *name)
{
    static const char *const libraries[] = {"libmpi.",   "libmpi_",   "libmpi-",   "libmpich", "libibverbs",
                                            "librdmacm", "libfabric", "libucp",    "libuct",   "libpsm",
                                            "libxpmem",  "libgasnet", "libcaf_mpi"};
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (begins_with(name, libraries[i]))
            return true;
    return false;
}

struct byte_range inner_pages(struct byte_range range)
{
    uintptr_t page = (uintptr_t)getpagesize();
    return (struct byte_range){(range.start + page - 1) / page * page, range.end / page * page};
}

const char *scrutinise_mappings(struct byte_range bytes, struct byte_range *mappings)
{
    struct byte_range pages = inner_pages(bytes);
    struct maps maps = maps_open();
    if (!maps.file)
        return no_proc;
    const char *obstacle = NULL;
    uintptr_t readable_to = bytes.start;
    *mappings = pages;
    while (maps_next(&maps)) {
        if (is_transport(maps.name))
            obstacle = "the program has loaded MPI or an RDMA library; ulms_constant_begin would allow it";
        if (maps.readable && maps.range.start <= readable_to && readable_to < maps.range.end)
            readable_to = maps.range.end;
        if (!ranges_meet(maps.range, pages))
            continue;
        if (!obstacle && (maps.shared || !maps.anonymous))
            obstacle = "the matrix is in shared memory or a mapped file; ulms_constant_begin would allow it";
        mappings->start = maps.range.start < mappings->start ? maps.range.start : mappings->start;
        mappings->end = maps.range.end > mappings->end ? maps.range.end : mappings->end;
    }
    return obstacle || readable_to >= bytes.end ? obstacle : "a part of the matrix is not readable";
}

void visit_mappings(struct byte_range range, void (*visit)(struct byte_range mapping))
{
    for (struct maps maps = maps_open(); maps.file && maps_next(&maps);)
        if (ranges_meet(maps.range, range))
            visit(maps.range);
}

/* A privileged process's buffers are left out of VmPin. */
static bool ring_has_buffers(const char *descriptor)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/self/fdinfo/%.16s", descriptor);
    FILE *file = fopen(text, "re");
    if (!file)
        return true;
    bool none = false;
    while (!none && fgets(text, sizeof text, file))
        none = strcmp(text, "UserBufs:\t0\n") == 0;
    fclose(file);
    return !none;
}

static const char *judge_descriptor(const char *descriptor, const char *target)
{
    if (begins_with(target, "anon_inode:[io_uring]") && ring_has_buffers(descriptor))
        return "the program has pinned memory for io_uring; ulms_constant_begin would allow it";
    /* A range has one userfaultfd at most, so ours would make the program's calls fail. */
    if (begins_with(target, "anon_inode:[userfaultfd]"))
        return "the program uses userfaultfd itself; ulms_constant_begin would allow it";
    if (begins_with(target, "/dev/vfio") || begins_with(target, "/dev/infiniband"))
        return "the program drives a device that writes to its memory; ulms_constant_begin would allow it";
    return NULL;
}

const char *scrutinise_process(size_t own_pins)
{
    if (pinned_bytes() > own_pins)
        return "the program has pinned memory for a device (VmPin); ulms_constant_begin would allow it";
    DIR *folder = opendir("/proc/self/fd");
    const char *obstacle = folder ? NULL : no_proc;
    for (const struct dirent *entry; !obstacle && (entry = readdir(folder));) {
        char target[32] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0)
            obstacle = judge_descriptor(entry->d_name, target);
    }
    if (folder)
        closedir(folder);
    return obstacle;
}
