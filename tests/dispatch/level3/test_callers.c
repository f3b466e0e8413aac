/* Sixteen threads cut one product into slices, and find the GPU busy. */
#include "dispatch/level3/level3.h"
#include "dispatch/route/routing.h"
#include "tests/dispatch/level3/rig.h"

#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

enum { CALLERS = 16, ORDER = 48, WIDTH = 3, JUMPER = 5 };

static struct caller {
    pthread_t thread;
    _Atomic pid_t id;
    struct call slice;
    enum route route;
    int flags;
    bool jumped;
} callers[CALLERS];

static _Thread_local sigjmp_buf back;
static _Atomic bool engine_released;

static void *call_slice(void *context)
{
    struct caller *caller = context;
    feclearexcept(FE_ALL_EXCEPT);
    caller->jumped = true;
    if (sigsetjmp(back, 1))
        return NULL;
    caller->id = gettid();
    caller->route = run_call(&caller->slice);
    caller->flags = fetestexcept(FE_OVERFLOW | FE_INVALID);
    caller->jumped = false;
    return NULL;
}

static bool is_released(void)
{
    return engine_released;
}

static bool is_asleep(pid_t thread)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
    FILE *file = thread ? fopen(path, "r") : NULL;
    bool read = file && fscanf(file, "%*s %*s %c", &state) == 1;
    return file && fclose(file) == 0 && read && state == 'S';
}

static void await_sleep(pid_t _Atomic *thread)
{
    for (int times = 0; times < 3; times = is_asleep(*thread) ? times + 1 : 0)
        usleep(200);
}

/* Queues every slice behind another job, and then lets them run. */
static void run_slices(void (*while_queued)(void))
{
    engine_released = false;
    pthread_t holder = hold_engine(is_released);
    for (struct caller *caller = callers; caller < callers + CALLERS; caller++) {
        caller->id = 0;
        REQUIRE(pthread_create(&caller->thread, NULL, call_slice, caller) == 0);
        await_sleep(&caller->id);
    }
    simulator()->reset_counters();
    if (while_queued)
        while_queued();
    engine_released = true;
    pthread_join(holder, NULL);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i].thread, NULL);
    REQUIRE(process_router()->queued_nanoseconds == 0 && process_router()->callers == 0);
}

/* beta is 2, which shows any part that is computed twice. */
static struct problem cut_product(struct rng *rng, bool by_rows)
{
    struct call shape = call_of_shape(FAMILY_GEMM, ELEMENT_D, ORDER, ORDER, ORDER);
    shape.beta.real = 2;
    struct problem problem = problem_create(rng, shape);
    for (int64_t i = 0; i < CALLERS; i++) {
        struct call *slice = &callers[i].slice;
        *slice = problem.call;
        *(by_rows ? &slice->m : &slice->n) = WIDTH;
        for (int operand = by_rows ? OPERAND_A : OPERAND_B; operand < OPERAND_COUNT; operand += 1 + by_rows)
            slice->operands[operand] =
                matrix_from(slice->operands[operand], ELEMENT_D, by_rows * i * WIDTH, !by_rows * i * WIDTH);
    }
    return problem;
}

static struct rng set_up(struct rig rig)
{
    struct rng rng = rig_set_up(rig);
    solve_shape(&rng, call_of_shape(FAMILY_GEMM, ELEMENT_D, 8, 8, 8), ROUTE_GPU);
    return rng;
}

static int count_routes(enum route route)
{
    int count = 0;
    for (int i = 0; i < CALLERS; i++)
        count += callers[i].route == route;
    return count;
}

static void every_operand_moves_once_and_is_never_stale(int by_rows)
{
    struct rng rng = set_up((struct rig){.seed = (uint64_t)by_rows});
    struct problem problem = cut_product(&rng, by_rows);
    for (int round = 0; round < 3; round++) {
        fill_operands(&rng, &problem.call);
        problem_expect(&problem);
        run_slices(NULL);
        REQUIRE(problem_solved(&problem));
        REQUIRE_THAT(count_routes(ROUTE_GPU), ==, CALLERS);
        REQUIRE_THAT(simulator()->counters().bytes_up, ==, sizeof(double) * 3 * ORDER * ORDER);
    }
    problem_free(&problem);
}

static void only_the_caller_that_overflows_sees_the_flag(int variant)
{
    (void)variant;
    struct rng rng = set_up((struct rig){0});
    struct problem problem = cut_product(&rng, false);
    *(double *)problem.call.operands[OPERAND_A].data = 1e200;
    *(double *)callers[9].slice.operands[OPERAND_B].data = 1e200;
    run_slices(NULL);
    for (int i = 0; i < CALLERS; i++)
        REQUIRE_THAT(callers[i].flags, ==, i == 9 ? FE_OVERFLOW : 0);
    REQUIRE_THAT(count_routes(ROUTE_GPU), ==, CALLERS);
    problem_free(&problem);
}

static struct sim_fault fault;

static void set_fault(void)
{
    simulator()->set_fault(fault);
}

static void each_caller_finishes_its_own_part_after_a_failure(int deferred)
{
    setenv("ULMS_LOG_LEVEL", "error", 0);
    struct rng rng = set_up((struct rig){.devices = 2});
    int finished_on_cpu = 0;
    for (uint64_t nth = 1, faults = 1; faults; nth += 13) {
        struct problem problem = cut_product(&rng, false);
        fault = (struct sim_fault){SIM_ANY, nth, .deferred = deferred};
        run_slices(set_fault);
        faults = simulator()->counters().faults;
        simulator()->set_fault((struct sim_fault){0});
        REQUIRE(problem_solved(&problem));
        REQUIRE(faults || count_routes(ROUTE_GPU) == CALLERS);
        finished_on_cpu += count_routes(ROUTE_HYBRID);
        problem_free(&problem);
        /* Calls that succeed keep the GPUs from being given up. */
        for (int i = 0; i < 2; i++)
            solve_shape(&rng, call_of_shape(FAMILY_GEMM, ELEMENT_D, 8, 8, 8), ROUTE_GPU);
    }
    REQUIRE_THAT(finished_on_cpu, >=, CALLERS);
}

static void jump_back(int number)
{
    siglongjmp(back, number);
}

static int jumper;

static void interrupt_one_caller(void)
{
    pthread_kill(callers[jumper].thread, SIGUSR1);
}

static void a_caller_leaves_by_longjmp_once_its_slice_is_home(int follower)
{
    struct rng rng = set_up((struct rig){0});
    struct problem problem = cut_product(&rng, false);
    signal(SIGUSR1, jump_back);
    jumper = follower ? JUMPER : 0;
    run_slices(interrupt_one_caller);
    REQUIRE(problem_solved(&problem));
    for (int i = 0; i < CALLERS; i++)
        REQUIRE(i == jumper ? callers[i].jumped : !callers[i].jumped && callers[i].route == ROUTE_GPU);
    problem_expect(&problem);
    run_slices(NULL);
    REQUIRE(problem_solved(&problem) && count_routes(ROUTE_GPU) == CALLERS);
    problem_free(&problem);
}

static void give_up(void)
{
    engine_give_up("it is a test");
}

static void followers_go_to_the_cpu_if_their_leader_is_refused(int variant)
{
    (void)variant;
    struct rng rng = set_up((struct rig){0});
    struct problem problem = cut_product(&rng, false);
    run_slices(give_up);
    REQUIRE(problem_solved(&problem) && count_routes(ROUTE_CPU) == CALLERS);
    problem_free(&problem);
}

static void *call_freely(void *caller)
{
    struct rng rng = {(uint64_t)((struct caller *)caller - callers)};
    for (int i = 0; i < repetitions(12); i++)
        solve_shape(&rng,
                    random_call_up_to(&rng, (struct routine){FAMILY_GEMM, i % 2 ? ELEMENT_D : ELEMENT_C}, 30),
                    ROUTE_GPU);
    return NULL;
}

static void unrelated_callers_are_exact(int cramped)
{
    set_up((struct rig){.devices = 2, .memory_bytes = cramped ? 24 << 10 : 0});
    for (int i = 0; i < CALLERS; i++)
        REQUIRE(pthread_create(&callers[i].thread, NULL, call_freely, &callers[i]) == 0);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i].thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_operand_moves_once_and_is_never_stale, 2, 0),
        CASE(only_the_caller_that_overflows_sees_the_flag, 1, 0),
        CASE(each_caller_finishes_its_own_part_after_a_failure, 2, 0),
        CASE(a_caller_leaves_by_longjmp_once_its_slice_is_home, 2, 0),
        CASE(followers_go_to_the_cpu_if_their_leader_is_refused, 1, 0),
        CASE(unrelated_callers_are_exact, 2, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
