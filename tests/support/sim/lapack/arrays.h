/* The solver table's steps that copy, scale and permute. */
#pragma once

#include "devmem/backend/solver.h"
#include "tests/support/sim/sim.h"

enum device_status sim_launch_array_step(struct device *device, struct stream *stream,
                                         const struct step *step);

void sim_adjoint_in_place(struct matrix matrix, enum element element, int64_t order);

/* Whether ULMSSIM_WRONG names this result. */
bool sim_is_wrong(const char *result);
