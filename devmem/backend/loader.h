/* Finding and opening a back end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Opens the CUDA or the simulated back end from where this library lies, never from a search path.
 * NULL, with the cause, if it cannot. */
void *loader_open_back_end(bool simulated, char *cause, size_t size);
