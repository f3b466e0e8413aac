/* The memory of this process. Allocates nothing, so that an allocator may ask. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct kernel_line {
    char text[64]; /* empty if unreadable */
};

/* The beginning of a file in /proc or /sys. */
struct kernel_line kernel_line_of(const char *path);

struct memory_use {
    size_t mapped, resident; /* bytes; 0 if unknown */
};

struct memory_use memory_use_read(void);

/* What drivers have told the kernel that they keep pinned (VmPin); SIZE_MAX if unknown. */
size_t pinned_bytes(void);

/* What `ulimit -v` leaves; SIZE_MAX without a limit. */
size_t address_space_left(void);

/* Whether a limit counts memory that is merely mapped, as `ulimit -v` and `ulimit -d` do. */
bool mappings_are_limited(void);

/* Whether the kernel counts it against a limit for the whole machine. */
bool commit_is_strict(void);
