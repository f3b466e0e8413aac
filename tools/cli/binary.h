/* What a program's or a library's file says about its BLAS. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct binary {
    bool readable, sets_id;
    bool script;
    char interpreter[PATH_MAX]; /* the program that a script's "#!" line starts, looking through env */
    bool native;                /* 64-bit ELF for this processor; if not, the rest is false */
    bool dynamic;               /* started by the dynamic loader, or itself a shared library */
    bool imports_blas, contains_blas, needs_julia;
    /* R's QR. A preload can replace it only where the loader, not the linker, binds the calls to it. */
    bool contains_dqrdc2, loader_binds_dqrdc2;
};

/* The file may hold anything. */
struct binary binary_examine(const char *path);
