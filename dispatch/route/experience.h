/* For records outside route()'s timings. */
#pragma once

#include <stdbool.h>

/* Whether to set a slow CPU's record aside after so many runs. True for two runs in a row, ever more rarely.
 */
bool experience_doubts_cpu(unsigned runs);
