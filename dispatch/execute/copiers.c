#include "dispatch/execute/copiers.h"

#include "devmem/host/huge_pages.h"
#include "devmem/process/threads.h"
#include "dispatch/execute/pieces.h"

#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { TOUCH_BYTES = 2 << 20, PART_BYTES = 128 << 10 };

void board_post(struct board *board, struct chore *chore)
{
    struct region region = chore->block.region;
    int64_t bytes = region.rows * region.cols * (int64_t)element_size(chore->block.element);
    int64_t wanted = smaller(divide_up(bytes, PART_BYTES), MOST_PARTS_OF_CHORE);
    chore->part_cols = divide_up(region.cols, wanted * COLUMN_GRAIN) * COLUMN_GRAIN;
    int parts = (int)divide_up(region.cols, chore->part_cols);
    atomic_store_explicit(&chore->parts_left, parts, memory_order_relaxed);
    atomic_store_explicit(&chore->parts_taken, 0, memory_order_relaxed);
    uint32_t position = atomic_load_explicit(&board->posted, memory_order_relaxed);
    for (int i = 0; i < parts; i++)
        atomic_store_explicit(&board->chores[position++ % MOST_POSTED], chore, memory_order_relaxed);
    atomic_store_explicit(&board->posted, position, memory_order_release);
}

static void do_part(struct chore *chore)
{
    int64_t col = chore->parts_taken++ * chore->part_cols;
    struct block part = chore->block;
    part.region.col += col;
    part.region.cols = smaller(chore->part_cols, part.region.cols - col);
    struct matrix slot = matrix_from(chore->slot, part.element, 0, col);
    if (chore->packing && block_pack(&part, slot, chore->stores))
        exceptions_note_input(chore->exceptions, chore->operand, &part, slot);
    if (!chore->packing && block_unpack(&part, slot))
        exceptions_note_output(chore->exceptions, &part, slot);
    chore->parts_left--;
}

bool board_work(struct board *board)
{
    struct chore *chore = NULL;
    uint32_t position = board->taken;
    do {
        if (position == board->posted)
            return false;
        chore = board->chores[position % MOST_POSTED];
    } while (!atomic_compare_exchange_weak(&board->taken, &position, position + 1));
    do_part(chore);
    return true;
}

void board_expect_output(struct board *board, void *memory, size_t bytes)
{
    size_t lead = -(uintptr_t)memory % TOUCH_BYTES;
    board->new_pages = (char *)memory + lead;
    board->new_bytes = bytes > lead ? (bytes - lead) / TOUCH_BYTES * TOUCH_BYTES : 0;
    if (huge_pages()->welcome)
        madvise(board->new_pages, board->new_bytes, MADV_HUGEPAGE);
}

static bool touch_new_page(struct board *board)
{
    if (board->touched >= board->new_bytes)
        return false;
    size_t offset = atomic_fetch_add(&board->touched, TOUCH_BYTES);
    /* Unlike a store, this cannot race with the result. Older kernels lack it. */
    if (offset < board->new_bytes &&
        madvise(board->new_pages + offset, TOUCH_BYTES, MADV_POPULATE_WRITE) != 0)
        board->touched = board->new_bytes;
    return true;
}

void board_attend(struct board *board)
{
    board->attended = true;
    double idle_since = 0;
    while (!board->closed) {
        if (board_work(board) || touch_new_page(board)) {
            idle_since = 0;
        } else {
            idle_since = idle_since > 0 ? idle_since : clock_seconds();
            thread_relax(idle_since);
        }
    }
}
