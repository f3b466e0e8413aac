/* Where the program's memory is, as far as the CUDA hooks know. */
#include "dispatch/route/gpus.h"
#include "dispatch/route/reuse.h"

_Atomic bool watching_allocations;
static struct placement (*_Atomic locate_allocation)(const void *);

void watch_allocations(struct placement (*locate)(const void *memory))
{
    locate_allocation = locate;
    watching_allocations = true;
    small_call_limit = 0;
    small_gemv_side = 0;
}

struct placement locate_memory(const void *memory)
{
    return watching_allocations ? locate_allocation(memory) : (struct placement){MEMORY_PAGEABLE, 0};
}
