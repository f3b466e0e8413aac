/* The host's free memory, within the limits of this process's control groups. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Mapping memory nearly always succeeds; it is touching too much of it that gets a program killed. */
bool host_can_spare(size_t bytes);
