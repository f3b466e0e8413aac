/* The simulated device's sparse table. */
#include "devmem/backend/sparse.h"

#include "tests/support/element.h"
#include "tests/support/sim/sim.h"

#include <inttypes.h>

extern const struct device_table ulms_device_table;

static _Atomic bool prepared;

static double complex dense_get(const struct sparse_kernel *kernel, struct matrix matrix, int64_t row,
                                int64_t col)
{
    return kernel->row_major ? element_get(matrix, kernel->element, col, row)
                             : element_get(matrix, kernel->element, row, col);
}

static void output_set(const struct sparse_kernel *kernel, int64_t row, int64_t col, double complex value)
{
    element_set(kernel->c, kernel->element, kernel->row_major ? col : row, kernel->row_major ? row : col,
                value);
}

static void scale_output(const struct sparse_kernel *kernel)
{
    for (int64_t row = 0; row < sparse_c_rows(kernel); row++)
        for (int64_t col = 0; col < kernel->width; col++)
            output_set(kernel, row, col,
                       scalar_is_zero(kernel->beta)
                           ? 0
                           : scalar_value(kernel->beta) * dense_get(kernel, kernel->c, row, col));
}

static void apply_entry(const struct sparse_kernel *kernel, int64_t entry, int64_t row, int64_t col)
{
    struct matrix values = {kernel->s.values, 1};
    double complex value = element_get(values, kernel->element, entry, 0),
                   alpha = scalar_value(kernel->alpha);
    if (kernel->operation == SPARSE_SDDMM) {
        double complex sum = 0;
        for (int64_t j = 0; j < kernel->width; j++)
            sum += dense_get(kernel, kernel->b, row, j) * dense_get(kernel, kernel->c, col, j);
        element_set(values, kernel->element, entry, 0,
                    alpha * sum + (scalar_is_zero(kernel->beta) ? 0 : scalar_value(kernel->beta) * value));
        return;
    }
    int64_t to = kernel->trans == 'N' ? row : col, from = kernel->trans == 'N' ? col : row;
    value = alpha * (kernel->trans == 'C' ? conj(value) : value);
    for (int64_t j = 0; j < kernel->width; j++)
        output_set(kernel, to, j,
                   dense_get(kernel, kernel->c, to, j) + value * dense_get(kernel, kernel->b, from, j));
}

static void run(void *arguments)
{
    const struct sparse_kernel *kernel = arguments;
    const struct csr *s = &kernel->s;
    if (index_at(s->offsets, s->wide, 0) != s->base ||
        index_at(s->offsets, s->wide, s->rows) != s->entries + s->base)
        sim_misuse("row offsets that do not span the entries");
    if (kernel->operation == SPARSE_SPMM)
        scale_output(kernel);
    for (int64_t row = 0, entry = 0; row < s->rows; row++) {
        int64_t end = index_at(s->offsets, s->wide, row + 1) - s->base;
        if (end < entry || end > s->entries)
            sim_misuse("row offsets out of order at row %" PRId64, row);
        for (; entry < end; entry++) {
            int64_t col = index_at(s->columns, s->wide, entry) - s->base;
            if (col < 0 || col >= s->cols)
                sim_misuse("column %" PRId64 " outside the sparse matrix", col);
            apply_entry(kernel, entry, row, col);
        }
    }
}

static enum device_status sparse_prepare(struct device *device)
{
    (void)device;
    enum device_status status = prepared ? DEVICE_OK : sim_attempt(SIM_EXTENSION);
    prepared = status == DEVICE_OK;
    return status;
}

static enum device_status sparse_launch(struct device *device, struct stream *stream,
                                        const struct sparse_kernel *kernel)
{
    const struct csr *s = &kernel->s;
    if (!prepared || s->entries < 1 || s->entries > s->rows * s->cols || kernel->width < 1 ||
        (kernel->trans == 'C' && !element_is_complex(kernel->element)) ||
        (kernel->reproducible && kernel->trans != 'N'))
        sim_misuse("a sparse kernel that cuSPARSE would reject");
    sim_check_range(device, s->offsets, (s->rows + 1) * index_size(s->wide), "row offsets");
    sim_check_range(device, s->columns, s->entries * index_size(s->wide), "column indices");
    sim_check_range(device, s->values, s->entries * element_size(kernel->element), "sparse values");
    struct region b = sparse_stored(kernel, sparse_b_rows(kernel)),
                  c = sparse_stored(kernel, sparse_c_rows(kernel));
    sim_check_matrix(device, kernel->b, kernel->element, b.rows, b.cols, "dense B");
    sim_check_matrix(device, kernel->c, kernel->element, c.rows, c.cols, "dense C");
    return sim_enqueue(device, stream, SIM_EXTENSION, run, kernel, sizeof *kernel);
}

/* The time is what an H100-like card would take to gather the dense rows. */
static enum device_status sparse_time(struct device *device, struct stream *stream,
                                      const struct sparse_kernel *kernels, int count, double *seconds)
{
    enum device_status status = DEVICE_OK;
    *seconds = 0;
    for (const struct sparse_kernel *kernel = kernels; kernel < kernels + count && status == DEVICE_OK;
         kernel++) {
        status = sparse_launch(device, stream, kernel);
        *seconds += 1e-5 + (double)(kernel->s.entries * kernel->width * element_size(kernel->element)) / 3e12;
    }
    enum device_status drained = ulms_device_table.drain(device, stream);
    return status == DEVICE_OK ? drained : status;
}

MODULE_EXPORT const struct sparse_table ulms_sparse_table = {
    .prepare = sparse_prepare, .kernel = sparse_launch, .time = sparse_time};
