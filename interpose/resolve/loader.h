/* What only the dynamic loader can tell or do. It is asked on a short-lived thread, which spares the caller's
 * dlerror and stack, and lets us give up when another thread holds the loader's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The next definition after ours in the global scope; 0 if there is none or the loader is busy. */
uintptr_t loader_find_global(const char *name);

/* The same from the start of the scope, so that the program's own definition wins. */
uintptr_t loader_find_first(const char *name);

/* Whether the global scope gives this name to another library or to none. False if the loader is busy. */
bool loader_passes_us_by(const char *name);

/* Opens a library locally and for good, and gives an address inside it; 0 on failure. If `setting` is not
 * NULL, a failure is a warning that names that setting. `path` must stay valid. */
uintptr_t loader_open(const char *path, const char *setting);
