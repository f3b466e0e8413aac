/* Fails each device operation in turn. Whatever fails, the result is exact and so are later ones. */
#include "tests/dispatch/level3/rig.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Polls are too many, and too alike, to fail every one. */
enum { EVERY_POLL_UP_TO = 12, POLL_STRIDE = 5 };

struct scene {
    struct routine routine;
    int64_t m, n, k;
    struct rig rig;
    bool pinned;
};

/* Every tiler, with a resident and a streamed working set, and with several devices. */
static const struct scene scenes[] = {
    {{FAMILY_GEMM, ELEMENT_D}, 7, 6, 8, {.tile = 4}, false},
    {{FAMILY_SYR2K, ELEMENT_S}, 7, 7, 5, {.tile = 4}, false},
    {{FAMILY_TRSM, ELEMENT_D}, 9, 9, 9, {.tile = 4}, false},
    {{FAMILY_TRMM, ELEMENT_C}, 7, 7, 7, {.tile = 4, .devices = 2}, true},
    {{FAMILY_HEMM, ELEMENT_Z}, 7, 6, 7, {.tile = 4, .devices = 2}, false},
    {{FAMILY_HERK, ELEMENT_Z}, 9, 9, 4, {.tile = 4, .devices = 2, .no_peers = true}, true},
    {{FAMILY_TRMM, ELEMENT_D}, 10, 10, 10, {.tile = 3}, false},
    {{FAMILY_GEMMT, ELEMENT_C}, 7, 7, 5, {.tile = 4}, true},
};

static const struct scene *scene;
static struct sim_fault fault;
static uint64_t *faults_injected; /* shared with the children */

static struct problem create_problem(struct rng *rng)
{
    struct call shape = random_call(rng, scene->routine, scene->m, scene->n, scene->k);
    /* Shows any part that is computed twice. */
    shape.alpha = (struct scalar){3, 0};
    if (!family_is_in_place(shape.family))
        shape.beta = (struct scalar){2, 0};
    struct problem problem = problem_create(rng, shape);
    if (scene->pinned)
        adopt_operands(&problem, MEMORY_PINNED);
    return problem;
}

static enum route solve_one(struct rng *rng)
{
    struct problem problem = create_problem(rng);
    enum route route = run_call(&problem.call);
    REQUIRE(problem_solved(&problem));
    REQUIRE_THAT(simulator()->counters().pending, ==, 0);
    for (enum operand operand = 0; scene->pinned && operand < OPERAND_COUNT; operand++)
        REQUIRE(simulator()->disown(problem.call.operands[operand].data));
    problem_free(&problem);
    return route;
}

static void suffer_fault(int seed)
{
    struct rig rig = scene->rig;
    rig.seed = (uint64_t)seed;
    struct rng rng = rig_set_up(rig);
    setenv("ULMS_LOG_LEVEL", "error", 0);
    simulator()->set_fault(fault);
    enum route route = solve_one(&rng);
    *faults_injected = simulator()->counters().faults;
    REQUIRE(*faults_injected > 0 || route == ROUTE_GPU);
    route = solve_one(&rng);
    if (*faults_injected > 0 && !fault.lasting && fault.operation >= SIM_EVENT)
        REQUIRE(route == ROUTE_GPU);
}

/* Until the call ends before the nth operation of the kind. Returns how many it reached. */
static int sweep(enum sim_operation operation, bool lasting, bool deferred)
{
    int reached = 0;
    uint64_t stride = (uint64_t)(divisor());
    for (uint64_t nth = 1;; nth += operation == SIM_QUERY && nth > EVERY_POLL_UP_TO ? POLL_STRIDE : stride) {
        fault = (struct sim_fault){operation, nth, lasting, deferred};
        bool passed = child_passed(child_start(suffer_fault, (int)nth));
        if (!passed)
            fprintf(stderr, "with %s:%d%s%s\n", simulator()->operation_name(operation), (int)nth,
                    lasting ? ":lasting" : "", deferred ? ":deferred" : "");
        REQUIRE(passed);
        if (*faults_injected == 0)
            return reached;
        reached++;
    }
}

static void choose_scene(int variant)
{
    scene = &scenes[variant % (int)LENGTH(scenes)];
    faults_injected =
        mmap(NULL, sizeof *faults_injected, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(faults_injected != MAP_FAILED);
}

static void each_operation_of_a_call_fails(int variant)
{
    choose_scene(variant);
    bool lasting = variant >= (int)LENGTH(scenes);
    static const enum sim_operation always_used[] = {SIM_FREE_MEMORY, SIM_ALLOCATE, SIM_EVENT, SIM_RECORD,
                                                     SIM_QUERY,       SIM_COPY,     SIM_KERNEL};
    for (size_t i = 0; i < LENGTH(always_used); i++)
        REQUIRE(sweep(always_used[i], lasting, false) > 0);
    sweep(SIM_WAIT, lasting, false);
    sweep(SIM_DRAIN, lasting, false);
    REQUIRE(sweep(SIM_ANY, lasting, true) > 0);
}

static void each_step_of_the_start_fails(int lasting)
{
    choose_scene(4);
    for (enum sim_operation operation = SIM_COUNT; operation <= SIM_STREAM; operation++)
        REQUIRE(sweep(operation, lasting, false) > 0);
}

static void the_device_is_lost_at_any_moment(int variant)
{
    choose_scene(variant);
    REQUIRE(sweep(SIM_ANY, true, false) > 0);
}

/* Large slots, each filled and emptied by several threads. */
static void a_copy_fails_among_large_pieces(int variant)
{
    static const struct scene large[] = {
        {{FAMILY_GEMM, ELEMENT_D}, 1500, 1400, 1, {.threads = 16, .tile = 1100}, false},
        {{FAMILY_SYRK, ELEMENT_D}, 1700, 1700, 1, {.threads = 16, .tile = 1100}, false}};
    choose_scene(0);
    scene = &large[variant];
    for (uint64_t nth = 3; nth <= 15; nth += 6) {
        fault = (struct sim_fault){SIM_COPY, nth, false, nth == 9};
        REQUIRE(child_passed(child_start(suffer_fault, (int)nth)) && *faults_injected == 1);
    }
}

static void failures_give_one_warning(int lasting)
{
    choose_scene(0);
    struct rng rng = rig_set_up(scene->rig);
    FILE *log = tmpfile();
    int terminal = dup(STDERR_FILENO);
    REQUIRE(log && dup2(fileno(log), STDERR_FILENO) >= 0);
    for (int call = 0; call < 20; call++) {
        simulator()->set_fault((struct sim_fault){SIM_KERNEL, 2, lasting, false});
        REQUIRE(solve_one(&rng) != ROUTE_GPU);
    }
    dup2(terminal, STDERR_FILENO);
    char line[512];
    rewind(log);
    REQUIRE(fgets(line, sizeof line, log) && strstr(line, "dgemm") &&
            strstr(line, "injected failure of kernel"));
    REQUIRE(!fgets(line, sizeof line, log));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(each_operation_of_a_call_fails, 2 * LENGTH(scenes), 0),
        CASE(each_step_of_the_start_fails, 2, 0),
        CASE(the_device_is_lost_at_any_moment, 3, 0),
        CASE(a_copy_fails_among_large_pieces, 2, 0),
        CASE(failures_give_one_warning, 2, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
