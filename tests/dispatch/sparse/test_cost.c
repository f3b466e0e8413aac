/* The decision, and the checks that keep a bad matrix off the device. */
#include "dispatch/sparse/cost.h"
#include "dispatch/sparse/rows.h"
#include "tests/support/check.h"

static const struct machine machine = {
    .host = {.processor = {.flops = {1.5e12, 7e11, 1.5e12, 7e11}, .bandwidth = 1e11, .latency = 1e-6},
             .cores = 16,
             .copy_threads = 12,
             .piece_bytes = 1 << 20,
             .staged_up = 4e10,
             .staged_down = 3e10,
             .staged_both_ways = 4e10,
             .staged_untouched = 1.3e10,
             .thread_copy = 6e9,
             .all_links = 5e10,
             .call_overhead = 1e-4},
    .gpu_count = 1,
    .gpus = {{.processor = {.bandwidth = 3e12, .latency = 1e-5},
              .up = {1e-5, 4e10},
              .down = {1e-5, 4e10},
              .both_ways = 5e10}},
};

static struct sparse_kernel product_of(int64_t per_row, int64_t width)
{
    return (struct sparse_kernel){.trans = 'N',
                                  .row_major = true,
                                  .width = width,
                                  .alpha = {1, 0},
                                  .s = {.rows = 20000, .cols = 20000, .entries = 20000 * per_row}};
}

static bool gpu_wins(int64_t per_row, int64_t width)
{
    struct sparse_kernel product = product_of(per_row, width);
    struct prediction cost = spmm_cost(&product, &machine, 0);
    assert_true(cost.gpu_seconds > sparse_matrix_bytes(&product) / machine.gpus[0].up.bandwidth);
    return SPMM_UNTRIED_MARGIN * cost.gpu_seconds < cost.cpu_seconds;
}

/* One-based, with two rows of which the second is empty. */
static bool accepts(int32_t start, int32_t end, int position, int32_t column)
{
    enum { ENTRIES = 300 };
    int32_t starts[] = {start, end}, ends[] = {end, end}, columns[ENTRIES];
    float values[ENTRIES] = {0};
    for (int i = 0; i < ENTRIES; i++)
        columns[i] = i == position ? column : i + 1;
    struct spmm_call call = {.product.s = {2, ENTRIES, 0, 1, false, starts, columns, values},
                             .row_ends = ends};
    struct packed_rows packed;
    const char *refusal = rows_pack(&call, &packed);
    rows_free(&packed);
    return !refusal;
}

TEST(the_gpu_wins_only_wide_products_with_full_rows)
{
    assert_true(gpu_wins(200, 1024));
    assert_true(!gpu_wins(200, 4));  /* the matrix's upload outweighs the product */
    assert_true(!gpu_wins(3, 1024)); /* and here the dense operands' does */
}

TEST(bad_indices_are_refused)
{
    for (int position = 0; position < 300; position += 299) {
        assert_true(accepts(1, 301, position, 300));
        assert_true(!accepts(1, 301, position, 301) && !accepts(1, 301, position, 0) &&
                    !accepts(1, 301, position, -5));
    }
    assert_true(!accepts(0, 301, 0, 1) && !accepts(5, 4, 0, 1) && !accepts(1, 1, 0, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gpu_wins_only_wide_products_with_full_rows),
        cmocka_unit_test(bad_indices_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
