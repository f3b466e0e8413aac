/* ULMS_TRACE: what really happened, as Chrome trace events. The file is whole after every call. For use in
 * jobs. */
#pragma once

#include "dispatch/execute/execute.h"

/* execute, which is also recorded if a trace is wanted. */
enum execution_status execute_traced(struct engine *engine, struct execution *execution, const char *routine);

/* Records a library's kernels that ran from `start` until now. */
void trace_kernels(const char *routine, int gpu, double start);
