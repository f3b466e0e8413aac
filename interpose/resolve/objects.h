/* The loaded objects and their dynamic symbols, read from memory. Asking the loader instead would clear
 * the program's dlerror, and would wait for ever on a thread that a library's constructor is waiting for. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct object {
    const char *path, *soname;
    uintptr_t base, begin, end;
    const ElfW(Dyn) * dynamic;
    const ElfW(Sym) * symbols;
    const ElfW(Half) * versions;
    const char *strings;
    const uint32_t *gnu_hash, *sysv_hash;
    struct object *next_in_scope; /* working state of scope_find */
    bool in_scope;
};

/* In load order. Those before late were loaded with the program: they head every search and never go. */
struct objects {
    struct object *begin, *late, *end;
};

/* Calls `visit` while nothing can be unloaded; it must not call the loader or a BLAS. False if out of memory.
 */
bool objects_visit(void (*visit)(const struct objects *objects, void *context), void *context);

/* For dlclose to call first. */
void objects_await_visits(void);

/* The object that holds an address, or NULL. */
struct object *object_at(const struct objects *objects, uintptr_t address);

/* The function that the object itself exports under this name, or NULL. */
void *object_find(const struct object *object, const char *name);

bool object_imports(const struct object *object, const char *name);

/* The object whose dlopen brought this one in, possibly itself. */
struct object *object_root(const struct objects *objects, struct object *object);

/* The first of an object and its dependencies, breadth first, that exports `name` and that `accept`s. */
struct object *scope_find(const struct objects *objects, struct object *root, const char *name,
                          bool (*accept)(const struct objects *objects, const struct object *object));
