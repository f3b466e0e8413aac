/* Runs a graph on the engine. For use in engine jobs. */
#pragma once

#include "dispatch/execute/execution.h"

enum execution_status {
    EXECUTION_DONE,
    EXECUTION_NOT_STARTED, /* nothing was written */
    EXECUTION_FAILED
};

enum execution_status execute_graph(struct engine *engine, struct execution *execution);

/* Asks the driver what kind of memory the region lies in. */
struct operand_memory operand_memory_of(struct engine *engine, struct matrix matrix, enum element element,
                                        struct region region);
