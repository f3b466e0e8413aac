/* Where the program's memory is, as far as the CUDA hooks know. */
#include "dispatch/route/gate.h"
#include "dispatch/route/reuse.h"

_Atomic bool gate_watching;
static struct placement (*_Atomic locate_allocation)(const void *);

void gate_watch_allocations(struct placement (*locate)(const void *memory))
{
    locate_allocation = locate;
    gate_watching = true;
    small_call_limit = 0;
    small_gemv_side = 0;
}

struct placement gate_locate(const void *memory)
{
    return gate_watching ? locate_allocation(memory) : (struct placement){MEMORY_PAGEABLE, 0};
}
