/* A file descriptor that we keep. The program may close it, and be given the number again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct held_file {
    int64_t descriptor;
    uint64_t device, inode; /* 0 if there is no file */
};

static inline struct held_file file_hold(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 ? (struct held_file){descriptor, status.st_dev, status.st_ino}
                                           : (struct held_file){0};
}

static inline bool file_matches(const struct held_file *file, const struct stat *status)
{
    return status->st_dev == file->device && status->st_ino == file->inode;
}

static inline bool file_is_held(const struct held_file *file)
{
    struct stat status;
    return file->inode && fstat((int)file->descriptor, &status) == 0 && file_matches(file, &status);
}
