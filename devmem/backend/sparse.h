/* Products with a sparse matrix, and the table by which a back end offers them. */
#pragma once

#include "devmem/backend/device.h"

#define SPARSE_TABLE_SYMBOL "ulms_sparse_table"

/* Compressed sparse rows. Offsets and columns count from `base`; a row's columns may be in any order. */
struct csr {
    int64_t rows, cols, entries;
    int base;
    bool wide;     /* 64-bit indices */
    void *offsets; /* rows + 1 of them, the first equal to base */
    void *columns, *values;
};

enum sparse_operation {
    SPARSE_SPMM, /* C = alpha op(S) B + beta C, where B and C have `width` columns */
    SPARSE_SDDMM /* S = alpha B C' + beta S at the entries of S, where B and C have `width` columns */
};

struct sparse_kernel {
    enum sparse_operation operation;
    enum element element;
    char trans;        /* of S in SpMM: 'N', 'T', or 'C' for complex elements */
    bool row_major;    /* B and C */
    bool reproducible; /* the same bits on every run; SpMM with 'N' only */
    int64_t width;
    struct scalar alpha, beta;
    struct csr s;
    struct matrix b, c;
};

/* For one thread at a time. Operands are in device memory and are not empty. */
struct sparse_table {
    /* Loads the library and makes the device's handle; quick after the first time. */
    enum device_status (*prepare)(struct device *device);
    /* Asynchronous. With beta zero the output may hold anything. */
    enum device_status (*kernel)(struct device *device, struct stream *stream,
                                 const struct sparse_kernel *kernel);
    /* Runs the kernels in turn, waits, and gives the time between events before and after them. */
    enum device_status (*time)(struct device *device, struct stream *stream,
                               const struct sparse_kernel *kernels, int count, double *seconds);
};

static inline size_t index_size(bool wide)
{
    return wide ? 8 : 4;
}

static inline int64_t index_at(const void *indices, bool wide, int64_t position)
{
    return wide ? ((const int64_t *)indices)[position] : ((const int32_t *)indices)[position];
}

static inline void index_set(void *indices, bool wide, int64_t position, int64_t value)
{
    if (wide)
        ((int64_t *)indices)[position] = value;
    else
        ((int32_t *)indices)[position] = (int32_t)value;
}

static inline int64_t sparse_b_rows(const struct sparse_kernel *kernel)
{
    return kernel->operation == SPARSE_SPMM && kernel->trans == 'N' ? kernel->s.cols : kernel->s.rows;
}

static inline int64_t sparse_c_rows(const struct sparse_kernel *kernel)
{
    return kernel->operation == SPARSE_SPMM && kernel->trans == 'N' ? kernel->s.rows : kernel->s.cols;
}

/* B or C, which has this many rows, as the column-major matrix that it is in memory. */
static inline struct region sparse_stored(const struct sparse_kernel *kernel, int64_t rows)
{
    return kernel->row_major ? (struct region){0, 0, kernel->width, rows}
                             : (struct region){0, 0, rows, kernel->width};
}

/* The start of a column of B or C. */
static inline void *sparse_column(const struct sparse_kernel *kernel, struct matrix matrix, int64_t column)
{
    return kernel->row_major ? matrix_at(matrix, kernel->element, column, 0)
                             : matrix_at(matrix, kernel->element, 0, column);
}
