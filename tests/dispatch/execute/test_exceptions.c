/* The floating-point flags that the executor infers from what it copies. */
#include "dispatch/execute/execute.h"
#include "dispatch/execute/move.h"
#include "dispatch/level3/plan/plan.h"
#include "perfdb/builtin/builtin.h"
#include "tests/dispatch/level3/cases.h"
#include "tests/support/element.h"
#include "tests/support/problem.h"
#include "tests/support/reference.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct machine machine;

static void start_engine(void)
{
    engine_start(&(struct engine_options){
        .simulated = real_devices() ? 0 : 2, .threads = 2, .patient = true, .open_all = true});
    const struct engine *engine = engine_await();
    REQUIRE(engine);
    struct device_properties gpus[MAX_GPUS];
    for (int i = 0; i < engine->gpu_count; i++)
        gpus[i] = engine->gpus[i].properties;
    struct cpu_properties cpu = cpu_properties_read();
    machine_builtin(&machine, &cpu, 2, 2, gpus, engine->gpu_count);
}

static double largest(enum element element)
{
    return element_real(element) == ELEMENT_S ? FLT_MAX : DBL_MAX;
}

static void a_copy_notices_any_one_number_that_is_not_finite(int vectors)
{
    enum { REALS = 4096 };
    static double from[REALS], to[REALS];
    struct rng rng = {(uint64_t)vectors};
    enum vector_width width = (enum vector_width)smaller(vectors, widest_vectors());
    for (int round = 0; round < repetitions(1500); round++) {
        enum element real = round % 2 ? ELEMENT_S : ELEMENT_D;
        struct region region = {0, 0, random_between(&rng, 1, 350), random_between(&rng, 1, 9)};
        struct matrix source = {from, region.rows + random_between(&rng, 0, 2)};
        struct matrix target = {(char *)to + element_size(real) * random_between(&rng, 0, 17), source.ld};
        for (int64_t col = 0; col <= region.cols; col++)
            for (int64_t row = 0; row < source.ld; row++)
                element_set(source, real, row, col,
                            row < region.rows && col < region.cols ? -largest(real) : NAN);
        struct copy copy = copy_between(target, source, real, region);
        enum stores stores = random_one_in(&rng, 2) ? STORES_CACHED : STORES_STREAMING;
        REQUIRE(!stream_copy_numbers(&copy, real, width, stores));
        element_set(source, real, random_between(&rng, 0, region.rows - 1),
                    random_between(&rng, 0, region.cols - 1), random_one_in(&rng, 2) ? NAN : INFINITY);
        REQUIRE(stream_copy_numbers(&copy, real, width, stores));
        stream_copy_finish();
    }
}

static void run_tiled(struct engine *engine, void *context)
{
    struct execution *execution = context;
    const struct call *call = execution->call;
    struct budget budget = {.tile = 16, .force_gpu = true};
    for (int i = 0; i < engine->gpu_count; i++)
        budget.memory[i] = 64 << 20;
    struct plan plan = {0};
    plan_call(call, &machine, &budget, &plan);
    struct operand_memory memories[OPERAND_COUNT];
    for (enum operand i = 0; i < OPERAND_COUNT; i++)
        memories[i] = operand_memory_of(engine, call->operands[i], call->element, call_extent(call, i));
    struct execution tiled = {.graph = &plan.graph, .call = call, .memories = memories, .threads = 2};
    for (int i = 0; i < engine->gpu_count; i++)
        tiled.arenas[i] = gpu_arena(&engine->gpus[i], plan.graph.arena_bytes[i]);
    REQUIRE(plan.graph.node_count > 0 && execute_graph(engine, &tiled) == EXECUTION_DONE);
    execution->raised = tiled.raised;
    plan_free(&plan);
}

static unsigned flags_of(const struct call *call)
{
    struct execution execution = {.call = call};
    REQUIRE(engine_run(run_tiled, NULL, &execution));
    return execution.raised;
}

static unsigned invalid_if_nan(const struct call *call)
{
    for (int64_t col = 0; col < call->n; col++) {
        for (int64_t row = 0; row < call->m; row++) {
            double complex value = element_get(call->operands[OPERAND_C], call->element, row, col);
            if (reference_writes(call, row, col) && (isnan(creal(value)) || isnan(cimag(value))))
                return FE_INVALID;
        }
    }
    return 0;
}

/* A random element that the call reads. */
static struct matrix any_input(struct rng *rng, const struct call *call, bool spare_square)
{
    for (;;) {
        enum operand operand = (enum operand)random_between(rng, spare_square && call->side, OPERAND_C);
        struct region extent = call_extent(call, operand);
        if (extent.rows == 0)
            continue;
        int64_t row = random_between(rng, 0, extent.rows - 1), col = random_between(rng, 0, extent.cols - 1);
        if (reference_reads(call, operand, row, col))
            return matrix_from(call->operands[operand], call->element, row, col);
    }
}

static void make_signalling(struct matrix number, enum element element)
{
    if (element_real(element) == ELEMENT_S)
        memcpy(number.data, &(uint32_t){0x7f800001}, sizeof(uint32_t));
    else
        memcpy(number.data, &(uint64_t){0x7ff0000000000001}, sizeof(uint64_t));
}

enum input {
    ORDINARY,
    QUIET_NAN,
    SIGNALLING_NAN,
    INFINITE,
    INFINITE_ALPHA,
    TOO_LARGE,
    TOO_LARGE_BESIDE_NAN,
    INPUT_COUNT
};

/* What the call must not read holds NaN throughout. */
static void flags_follow_from_the_input(int input)
{
    start_engine();
    struct rng rng = {(uint64_t)input};
    for (int round = 0; round < repetitions(3 * ROUTINE_COUNT); round++) {
        struct call shape = random_call(&rng, routine_at((uint64_t)round), random_between(&rng, 20, 40),
                                        random_between(&rng, 20, 40), random_between(&rng, 20, 40));
        struct problem problem = problem_create(&rng, shape);
        struct call *call = &problem.call;
        if (input >= INFINITE_ALPHA)
            call->alpha = (struct scalar){input == INFINITE_ALPHA ? INFINITY : largest(call->element), 0};
        if (input == QUIET_NAN || input == INFINITE || input == TOO_LARGE_BESIDE_NAN)
            element_set(any_input(&rng, call, input == TOO_LARGE_BESIDE_NAN), call->element, 0, 0,
                        input == INFINITE ? INFINITY : NAN);
        if (input == SIGNALLING_NAN)
            make_signalling(any_input(&rng, call, false), call->element);
        unsigned raised = flags_of(call);
        if (input == TOO_LARGE_BESIDE_NAN)
            REQUIRE(raised & FE_OVERFLOW);
        else
            REQUIRE_THAT(raised, ==,
                         input <= QUIET_NAN ? 0
                                            : invalid_if_nan(call) | (input == TOO_LARGE ? FE_OVERFLOW : 0));
        problem_free(&problem);
    }
}

static void a_zero_pivot_is_no_overflow(int variant)
{
    start_engine();
    struct rng rng = {(uint64_t)variant};
    struct problem problem = problem_create(&rng, call_of_shape(FAMILY_TRSM, ELEMENT_D, 40, 40, 40));
    element_set(problem.call.operands[OPERAND_A], ELEMENT_D, 5, 5, 0);
    REQUIRE_THAT(flags_of(&problem.call), ==, FE_INVALID);
    problem_free(&problem);
}

struct exchange {
    double input, output;
    unsigned raised;
};

static void move_up_and_down(struct engine *engine, void *context)
{
    struct exchange *exchange = context;
    double *arena = gpu_arena(&engine->gpus[0], 2 * sizeof *arena), arrived = 0;
    struct move move = {MOVE_UP, 0, {{&exchange->output, 1}, ELEMENT_D, {0, 0, 1, 1}, MASK_FULL}, {arena, 1}};
    struct move_result aside = {0}, result = {0};
    REQUIRE(move_all(engine, &machine.host, &move, 1, &aside));
    move.block.matrix.data = &exchange->input;
    move.other.data = arena + 1;
    REQUIRE(move_all(engine, &machine.host, &move, 1, &result));
    move.kind = MOVE_DOWN;
    move.block.matrix.data = &arrived;
    move.other.data = arena;
    REQUIRE(move_all(engine, &machine.host, &move, 1, &result));
    exchange->raised = result.raised;
}

static void moves_judge_what_comes_down_by_what_went_up(int variant)
{
    (void)variant;
    static const struct exchange exchanges[] = {
        {1, 2, 0},     {1, INFINITY, FE_OVERFLOW}, {1, NAN, FE_OVERFLOW | FE_INVALID},
        {NAN, NAN, 0}, {INFINITY, INFINITY, 0},    {INFINITY, NAN, FE_INVALID},
    };
    start_engine();
    for (size_t i = 0; i < LENGTH(exchanges); i++) {
        struct exchange exchange = {exchanges[i].input, exchanges[i].output, ~0U};
        REQUIRE(engine_run(move_up_and_down, NULL, &exchange));
        REQUIRE_THAT(exchange.raised, ==, exchanges[i].raised);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_copy_notices_any_one_number_that_is_not_finite, VECTORS_AVX512 + 1, VECTORS_AVX512 + 1),
        CASE(flags_follow_from_the_input, INPUT_COUNT, 2),
        CASE(a_zero_pivot_is_no_overflow, 1, 0),
        CASE(moves_judge_what_comes_down_by_what_went_up, 1, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
