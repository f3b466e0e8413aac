#include "dispatch/distributed/layout.h"

/* Rows or columns that are neighbours both in the submatrix and in a local array. */
struct stretch {
    int64_t at, local, length;
};

/* Counted from the place that has the first block. */
static int64_t distance_of(const struct axis *axis, int64_t place)
{
    return (place + axis->places - axis->source) % axis->places;
}

static int64_t block_of(const struct axis *axis, int64_t index)
{
    return index < axis->first_block ? 0 : 1 + (index - axis->first_block) / axis->block;
}

int64_t axis_held(const struct axis *axis, int64_t place, int64_t count)
{
    int64_t distance = distance_of(axis, place), first = smaller(count, axis->first_block);
    int64_t round = axis->block * axis->places, rest = count - first;
    int64_t in_last_round = rest % round - (distance + axis->places - 1) % axis->places * axis->block;
    return (distance == 0 ? first : 0) + rest / round * axis->block +
           (in_last_round > 0 ? smaller(in_last_round, axis->block) : 0);
}

int64_t axis_first_place(const struct axis *axis)
{
    return (axis->source + block_of(axis, axis->start)) % axis->places;
}

bool part_is_copy_at(const struct part *part, struct coordinates rank)
{
    return rank.row >= part->rows.places || rank.col >= part->cols.places;
}

static struct stretch before_first_stretch(const struct axis *axis, int64_t place)
{
    return (struct stretch){.local = axis_held(axis, place, axis->start)};
}

static bool next_stretch(const struct axis *axis, int64_t place, struct stretch *stretch)
{
    int64_t index = axis->start + stretch->at + stretch->length, block = block_of(axis, index);
    int64_t skipped = (distance_of(axis, place) + axis->places - block % axis->places) % axis->places;
    int64_t end = axis->first_block + (block + skipped) * axis->block;
    stretch->local += stretch->length;
    stretch->at = (skipped ? end - axis->block : index) - axis->start;
    stretch->length =
        (axis->places == 1 ? axis->extent : smaller(end - axis->start, axis->extent)) - stretch->at;
    return stretch->length > 0;
}

static void visit_column(const struct part *part, int64_t place, struct stretch column, run_visitor *visit,
                         void *context)
{
    struct block whole = {.region = {0, 0, part->rows.extent, part->cols.extent}, .mask = part->mask};
    struct region kept = owned_column(&whole, column.at);
    size_t size = part->element_bytes;
    for (struct stretch rows = before_first_stretch(&part->rows, place);
         next_stretch(&part->rows, place, &rows);) {
        int64_t begin = rows.at > kept.row ? rows.at : kept.row;
        int64_t end = smaller(rows.at + rows.length, kept.row + kept.rows);
        if (begin < end)
            visit(context, (size_t)(column.local * part->local.ld + rows.local + begin - rows.at) * size,
                  part->offset + (size_t)(column.at * part->rows.extent + begin) * size,
                  (size_t)(end - begin) * size);
    }
}

void part_visit(const struct part *part, struct coordinates rank, run_visitor *visit, void *context)
{
    int64_t place = rank.col % part->cols.places;
    for (struct stretch cols = before_first_stretch(&part->cols, place);
         next_stretch(&part->cols, place, &cols);)
        for (int64_t j = 0; j < cols.length; j++)
            visit_column(part, rank.row % part->rows.places, (struct stretch){cols.at + j, cols.local + j, 1},
                         visit, context);
}
