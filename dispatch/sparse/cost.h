/* Predicted times of sparse products. Pure. */
#pragma once

#include "devmem/backend/sparse.h"
#include "dispatch/route/route.h"
#include "perfdb/model/measured.h"

/* What calibration records for loading the sparse library and running its first kernel. */
#define SPARSE_SETUP_SAMPLE "sparse_setup"

/* A GPU time that has not been seen yet counts as this multiple of its prediction. Products near the
 * break-even point are mostly transfers, whose speed varies about that much with the host's state. */
enum { SPMM_UNTRIED_MARGIN = 2 };

/* Everything is uploaded for each call, the sparse matrix included. */
struct prediction spmm_cost(const struct sparse_kernel *product, const struct machine *machine, int gpu);

/* The name, sizes and work under which calibration records this kernel. */
struct sample sparse_sample(const struct sparse_kernel *kernel);

double sparse_matrix_bytes(const struct sparse_kernel *kernel);
