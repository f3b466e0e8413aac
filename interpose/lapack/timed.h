/* Heavy LAPACK routines that are never offloaded. A report times them by name; otherwise they are plain
 * jumps. */
#pragma once

#include <stdbool.h>

/* True until one of them finds that no report is wanted. Set it again if that changes. */
extern _Atomic bool timing_forwarded_routines;
