/* 100,000 mixed calls from 64 threads, while the main thread forks and injects faults. */
#include "dispatch/route/gpus.h"
#include "tests/dispatch/level3/rig.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 64, ROUNDS = 10, CALLS_PER_ROUND = 160, CALLS_PER_UPSET = 400, ALLOWED_GROWTH = 2 << 20 };

static _Atomic int routes[ROUTE_HYBRID + 1], calls, running;
static _Atomic uint64_t next_seed;

static enum route solve_any(struct rng *rng)
{
    struct call shape = random_call_up_to(rng, routine_at(random_bits(rng)), random_one_in(rng, 20) ? 20 : 8);
    if (random_one_in(rng, 30))
        shape.alpha = (struct scalar){0};
    struct problem problem = problem_create(rng, shape);
    enum route route = run_call(&problem.call);
    REQUIRE(problem_solved(&problem));
    problem_free(&problem);
    return route;
}

static void *make_calls(void *unused)
{
    struct rng rng = {++next_seed << 32};
    for (int call = 0; call < repetitions(CALLS_PER_ROUND); call++, calls++)
        routes[solve_any(&rng)]++;
    running--;
    return unused;
}

static void compute_in_child(int seed)
{
    struct rng rng = {(uint64_t)seed};
    REQUIRE(solve_any(&rng) == ROUTE_CPU);
    _exit(EXIT_SUCCESS);
}

static void run_round(struct rng *rng)
{
    static const enum sim_operation operations[] = {SIM_COPY, SIM_KERNEL, SIM_RECORD, SIM_QUERY, SIM_ANY};
    pthread_t threads[THREADS];
    running = THREADS;
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, make_calls, NULL) == 0);
    for (int last_upset = calls; running > 0; usleep(2000)) {
        if (calls - last_upset < CALLS_PER_UPSET)
            continue;
        last_upset = calls;
        simulator()->set_fault((struct sim_fault){operations[random_between(rng, 0, LENGTH(operations) - 1)],
                                                  (uint64_t)random_between(rng, 1, 50), false,
                                                  random_one_in(rng, 2)});
        REQUIRE(SANITIZED || child_passed(child_start(compute_in_child, last_upset)));
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void soak(int variant)
{
    struct rng rng = rig_set_up((struct rig){.devices = 2, .tile = 6, .seed = (uint64_t)variant});
    setenv("ULMS_LOG_LEVEL", "error", 0);
    REQUIRE(started_engine());
    run_round(&rng);
    size_t settled = heap_bytes();
    uint64_t pinned = simulator()->counters().pinned_bytes;
    for (int round = 1; round < ROUNDS; round++)
        run_round(&rng);

    struct sim_counters counters = simulator()->counters();
    printf("%d calls: %d on devices, %d on the CPU, %d on both; %d faults; heap from %zu to %zu bytes\n",
           calls, routes[ROUTE_GPU], routes[ROUTE_CPU], routes[ROUTE_HYBRID], (int)counters.faults, settled,
           heap_bytes());
    REQUIRE(counters.faults > 0 && routes[ROUTE_HYBRID] > 0);
    REQUIRE_THAT(routes[ROUTE_GPU], >, 0.9 * calls);
    REQUIRE_THAT(heap_bytes(), <, settled + ALLOWED_GROWTH);
    REQUIRE_THAT(counters.peak_pinned_bytes, ==, pinned);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(soak, 1, 0)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
