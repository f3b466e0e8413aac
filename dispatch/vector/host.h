/* Vector operations in plain loops, for what the GPU cannot take but the real routine cannot reach. */
#pragma once

#include "devmem/backend/vector.h"

/* The operands are in memory that the CPU can use. Any step will do. */
struct scalar vector_compute(const struct vector_call *call);
