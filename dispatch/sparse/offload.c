#include "dispatch/sparse/offload.h"

#include "devmem/process/threads.h"
#include "dispatch/execute/trace.h"
#include "dispatch/route/gpus.h"
#include "perfdb/host/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { ALIGNMENT = 256 };

/* Panels stay within what a kernel's grid and 32-bit arithmetic can span. */
enum { WIDEST_PANEL = 32768, MOST_PANEL_ELEMENTS = INT32_MAX };

size_t sparse_place(const struct sparse_kernel *kernel, char *memory, struct sparse_kernel *placed)
{
    size_t index = index_size(kernel->s.wide), size = element_size(kernel->element), total = 0;
    struct region b = sparse_stored(kernel, sparse_b_rows(kernel)),
                  c = sparse_stored(kernel, sparse_c_rows(kernel));
    *placed = *kernel;
    placed->b.ld = b.rows;
    placed->c.ld = c.rows;
    const struct {
        void **data;
        size_t bytes;
    } parts[] = {
        {&placed->s.offsets, (kernel->s.rows + 1) * index}, {&placed->s.columns, kernel->s.entries * index},
        {&placed->s.values, kernel->s.entries * size},      {&placed->b.data, b.rows * b.cols * size},
        {&placed->c.data, c.rows * c.cols * size},
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        *parts[i].data = memory ? memory + total : NULL;
        total += (parts[i].bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    return total;
}

static struct move array_upload(int gpu, void *from, void *to, enum element element, int64_t count)
{
    return (struct move){MOVE_UP, gpu, {{from, count}, element, {0, 0, count, 1}, MASK_FULL}, {to, count}};
}

void sparse_matrix_moves(const struct sparse_kernel *host, const struct sparse_kernel *placed, int gpu,
                         struct move moves[SPARSE_MATRIX_MOVES])
{
    /* Moves copy bits, so indices travel as elements of their size. */
    enum element index = host->s.wide ? ELEMENT_D : ELEMENT_S;
    moves[0] = array_upload(gpu, host->s.offsets, placed->s.offsets, index, host->s.rows + 1);
    moves[1] = array_upload(gpu, host->s.columns, placed->s.columns, index, host->s.entries);
    moves[2] = array_upload(gpu, host->s.values, placed->s.values, host->element, host->s.entries);
}

struct block sparse_dense_block(const struct sparse_kernel *kernel, struct matrix matrix, int64_t rows)
{
    return (struct block){matrix, kernel->element, sparse_stored(kernel, rows), MASK_FULL};
}

static struct sparse_kernel panel_of(const struct sparse_kernel *product, int64_t first, int64_t width)
{
    struct sparse_kernel panel = *product;
    panel.width = smaller(width, product->width - first);
    panel.b.data = sparse_column(product, product->b, first);
    panel.c.data = sparse_column(product, product->c, first);
    return panel;
}

static int64_t widest_panel(const struct sparse_kernel *product, size_t budget)
{
    struct sparse_kernel placed, matrix_alone = panel_of(product, 0, 0);
    size_t fixed = sparse_place(&matrix_alone, NULL, &placed) + (size_t)2 * ALIGNMENT;
    int64_t rows = product->s.rows + product->s.cols;
    if (budget <= fixed)
        return 0;
    int64_t fitting = (int64_t)((budget - fixed) / element_size(product->element)) / rows;
    return smaller(smaller(fitting, product->width), smaller(WIDEST_PANEL, MOST_PANEL_ELEMENTS / rows));
}

/* `saved` has room for the panel of C, unless beta is zero: a download that fails may have overwritten any
 * part of it, and the CPU would apply beta to that part a second time. */
static bool run_panel(struct engine *engine, const struct sparse_table *table, struct spmm_job *job,
                      const struct sparse_kernel *panel, char *arena, void *saved)
{
    struct sparse_kernel placed;
    sparse_place(panel, arena, &placed);
    struct block c = sparse_dense_block(panel, panel->c, sparse_c_rows(panel));
    struct matrix old_c = {saved, placed.c.ld};
    struct move moves[SPARSE_MATRIX_MOVES + 2];
    int count = 0;
    if (job->finished_columns == 0) {
        sparse_matrix_moves(panel, &placed, SPARSE_GPU, moves);
        count = SPARSE_MATRIX_MOVES;
    }
    moves[count++] = (struct move){MOVE_UP, SPARSE_GPU,
                                   sparse_dense_block(panel, panel->b, sparse_b_rows(panel)), placed.b};
    if (saved)
        moves[count++] = (struct move){MOVE_UP, SPARSE_GPU, c, placed.c};
    if (!move_all(engine, job->host, moves, count, &job->moved))
        return false;

    struct queue *queue = &engine->gpus[SPARSE_GPU].queues[QUEUE_COMPUTE];
    double start = clock_seconds();
    bool launched = table->kernel(queue->device, queue->stream, &placed) == DEVICE_OK;
    if (launched && saved)
        move_all(engine, job->host, &(struct move){MOVE_SAVE, SPARSE_GPU, c, old_c}, 1, &job->moved);
    if (queue_drain(queue) != DEVICE_OK || !launched) {
        snprintf(job->moved.error, sizeof job->moved.error, "%s", engine->table->error_text());
        return false;
    }
    trace_kernels("spmm", SPARSE_GPU, start);

    if (move_all(engine, job->host, &(struct move){MOVE_DOWN, SPARSE_GPU, c, placed.c}, 1, &job->moved))
        return true;
    if (saved)
        block_unpack(&c, old_c);
    return false;
}

static const struct sparse_table *prepared_table(struct engine *engine, struct spmm_job *job)
{
    const struct sparse_table *table = engine_extension(SPARSE_TABLE_SYMBOL);
    enum device_status status = table ? table->prepare(engine->gpus[SPARSE_GPU].device) : DEVICE_FAILED;
    if (status == DEVICE_OK)
        return table;
    job->refusal = "cuSPARSE is unavailable";
    job->library_missing = status == DEVICE_FAILED;
    snprintf(job->moved.error, sizeof job->moved.error, "%s",
             table ? engine->table->error_text() : "this build has no cuSPARSE support");
    return NULL;
}

void spmm_load(struct engine *engine, void *unused)
{
    (void)unused;
    prepared_table(engine, &(struct spmm_job){0});
}

void spmm_offload(struct engine *engine, void *context)
{
    struct spmm_job *job = context;
    const struct sparse_kernel *product = &job->product;
    const struct sparse_table *table = prepared_table(engine, job);
    if (!table)
        return;
    int64_t width = widest_panel(product, memory_budget(engine, SPARSE_GPU));
    struct sparse_kernel placed, panel = panel_of(product, 0, width);
    char *arena = NULL;
    if (width >= smaller(job->narrowest_panel, product->width))
        arena = gpu_arena(&engine->gpus[SPARSE_GPU], sparse_place(&panel, NULL, &placed));
    if (!arena) {
        job->refusal = "the sparse product does not fit the GPU's memory";
        return;
    }
    void *saved = NULL;
    size_t saved_bytes = sparse_c_rows(product) * width * element_size(product->element);
    if (!scalar_is_zero(product->beta) && !(host_can_spare(saved_bytes) && (saved = malloc(saved_bytes)))) {
        job->refusal = "no host memory to save the output";
        return;
    }
    while (panel.width > 0 && run_panel(engine, table, job, &panel, arena, saved)) {
        job->finished_columns += panel.width;
        panel = panel_of(product, job->finished_columns, width);
    }
    free(saved);
}
