/* gemv, symv, hemv, trmv and trsv on host memory, which gain only if their matrix is kept on the GPU. */
#pragma once

#include "devmem/backend/vector.h"
#include "devmem/copy/loan.h"

/* The routine that the program would have reached. */
struct real_vector_routine {
    const void *library; /* equal for routines of the same one */
    void (*forward)(const struct real_vector_routine *);
    struct thread_source threads;
};

bool vector_call_is_in_host_memory(const struct vector_call *call);

/* Computes and reports a valid, non-empty call on either side. False, with nothing done, for a call that
 * could never gain, which is for the real routine. */
bool dispatch_kept_vector(const struct vector_call *call, const struct real_vector_routine *real);
