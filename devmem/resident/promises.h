/* Memory that the program has promised not to change. Safe from any thread. */
#pragma once

#include "devmem/resident/scrutiny.h"

/* False without memory. */
bool promise_begin(struct byte_range bytes);

/* Ends the latest promise of exactly these bytes. False if there is none. */
bool promise_end(struct byte_range bytes);

/* The number, which is never used again, of the oldest promise that covers these bytes; or 0. */
uint64_t promise_covering(struct byte_range bytes);
