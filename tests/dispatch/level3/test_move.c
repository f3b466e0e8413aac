/* Host copies, and whole-matrix transfers through the executor. */
#include "devmem/copy/stream_copy.h"
#include "dispatch/execute/move.h"
#include "dispatch/route/gpus.h"
#include "tests/dispatch/level3/rig.h"
#include "tests/support/element.h"

#include <stdlib.h>

static void every_vector_width_copies_exactly_the_runs(int vectors)
{
    enum { BYTES = 1 << 15 };
    static char from[BYTES], to[BYTES], expected[BYTES];
    struct rng rng = {(uint64_t)vectors};
    for (size_t i = 0; i < BYTES; i++)
        from[i] = (char)random_bits(&rng);
    for (int round = 0; round < repetitions(2000); round++) {
        size_t width = (size_t)random_between(&rng, 0, 2500), start = (size_t)random_between(&rng, 0, 130);
        struct copy copy = {to + start, from + random_between(&rng, 0, 130), width, width,
                            width,      (size_t)random_between(&rng, 0, 11)};
        if (random_one_in(&rng, 2)) {
            copy.to_pitch += (size_t)random_between(&rng, 0, 70);
            copy.from_pitch += (size_t)random_between(&rng, 0, 70);
        }
        for (size_t run = 0; run < copy.height; run++)
            memcpy(expected + start + run * copy.to_pitch, (const char *)copy.from + run * copy.from_pitch,
                   width);
        stream_copy(&copy, vectors < (int)widest_vectors() ? (enum vector_width)vectors : widest_vectors(),
                    round % 2 ? STORES_CACHED : STORES_STREAMING);
        stream_copy_finish();
        REQUIRE(memcmp(to, expected, BYTES) == 0);
    }
}

enum { ORDER = 700, UNTOUCHED = -1 };

struct trip {
    struct block source, target;
    bool through_host, succeeded;
    struct move_result result;
};

static void travel(struct engine *engine, void *context)
{
    struct trip *trip = context;
    const char *reason = NULL;
    const struct host_model *host = &known_machine(&reason)->host;
    struct region region = trip->source.region;
    size_t bytes = (size_t)((region.rows + 3) * region.cols) * element_size(trip->source.element);
    struct matrix other = {trip->through_host ? malloc(bytes) : gpu_arena(&engine->gpus[0], bytes),
                           region.rows + 3};
    REQUIRE(other.data);
    struct move there = {trip->through_host ? MOVE_SAVE : MOVE_UP, 0, trip->source, other};
    struct move back = {trip->through_host ? MOVE_RESTORE : MOVE_DOWN, 0, trip->target, other};
    trip->succeeded =
        move_all(engine, host, &there, 1, &trip->result) && move_all(engine, host, &back, 1, &trip->result);
    if (trip->through_host)
        free(other.data);
}

static bool block_owns(const struct block *block, int64_t row, int64_t col)
{
    struct region region = block->region;
    if (row < region.row || row >= region.row + region.rows || col < region.col ||
        col >= region.col + region.cols)
        return false;
    if (row == col)
        return !(block->mask & MASK_NO_DIAGONAL);
    return !(block->mask & (row > col ? MASK_UPPER : MASK_LOWER));
}

static struct trip plan_trip(struct rng *rng, int64_t order)
{
    static const unsigned masks[] = {MASK_FULL, MASK_LOWER, MASK_UPPER, MASK_LOWER | MASK_NO_DIAGONAL,
                                     MASK_UPPER | MASK_NO_DIAGONAL};
    static _Alignas(16) char source[(size_t)ORDER * ORDER * 16], target[sizeof source];
    struct block block = {{source, order},
                          (enum element)random_between(rng, ELEMENT_S, ELEMENT_Z),
                          {random_between(rng, 0, order / 3), random_between(rng, 0, order / 3), 0, 0},
                          masks[random_between(rng, 0, 4)]};
    block.region.rows = random_between(rng, order / 2, order - block.region.row);
    block.region.cols = random_between(rng, order / 2, order - block.region.col);
    struct trip trip = {.source = block, .target = block};
    trip.target.matrix.data = target;
    for (int64_t index = 0; index < order * order; index++) {
        element_set(trip.source.matrix, block.element, index, 0, (double)random_between(rng, 0, 1 << 20));
        element_set(trip.target.matrix, block.element, index, 0, UNTOUCHED);
    }
    return trip;
}

static void check_arrival(const struct trip *trip)
{
    REQUIRE(trip->succeeded && !trip->result.error[0]);
    REQUIRE(trip->through_host == (trip->result.bytes_up == 0) &&
            trip->result.bytes_up == trip->result.bytes_down);
    const struct block *source = &trip->source;
    for (int64_t col = 0; col < source->matrix.ld; col++)
        for (int64_t row = 0; row < source->matrix.ld; row++)
            REQUIRE(element_get(trip->target.matrix, source->element, row, col) ==
                    (block_owns(source, row, col) ? element_get(source->matrix, source->element, row, col)
                                                  : UNTOUCHED));
}

static void a_block_comes_back_as_it_left(int variant)
{
    struct rng rng = rig_set_up((struct rig){.threads = 1 + 2 * variant, .seed = (uint64_t)variant});
    REQUIRE(started_engine());
    for (int round = 0; round < repetitions(60); round++) {
        struct trip trip = plan_trip(&rng, round % 5 ? random_between(&rng, 6, 90) : ORDER);
        trip.through_host = round % 3 == 0;
        REQUIRE(engine_run(travel, NULL, &trip));
        check_arrival(&trip);
    }
}

static void a_failed_move_names_its_cause_and_the_next_one_works(int deferred)
{
    struct rng rng = rig_set_up((struct rig){.seed = (uint64_t)deferred});
    REQUIRE(started_engine());
    for (uint64_t nth = 1; nth <= 2; nth++) {
        struct trip trip = plan_trip(&rng, ORDER);
        simulator()->set_fault((struct sim_fault){SIM_COPY, nth, false, deferred});
        REQUIRE(engine_run(travel, NULL, &trip));
        REQUIRE(!trip.succeeded && strstr(trip.result.error, "injected"));
        trip.result = (struct move_result){0};
        REQUIRE(engine_run(travel, NULL, &trip));
        check_arrival(&trip);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_vector_width_copies_exactly_the_runs, VECTORS_AVX512 + 1, VECTORS_AVX512 + 1),
        CASE(a_block_comes_back_as_it_left, 2, 2),
        CASE(a_failed_move_names_its_cause_and_the_next_one_works, 2, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
