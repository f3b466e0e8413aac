/* Operands in memory that the program pinned or got from CUDA. */
#include "dispatch/route/route.h"
#include "tests/dispatch/level3/rig.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum place { PAGEABLE, PINNED, PARTLY_PINNED, ON_DEVICE, MANAGED, PLACE_COUNT };

/* Stands in for the program's own use of CUDA, through the engine's table so that real GPUs serve too. */
static struct allocation {
    enum place place;
    int gpu;
    size_t bytes;
    char *host, *memory;
} allocations[OPERAND_COUNT];

static struct placement locate(const void *memory)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        const struct allocation *allocation = &allocations[operand];
        if (allocation->place >= ON_DEVICE &&
            (uintptr_t)memory - (uintptr_t)allocation->memory < allocation->bytes)
            return (struct placement){allocation->place == MANAGED ? MEMORY_MANAGED : MEMORY_DEVICE,
                                      real_devices() ? 0 : allocation->gpu};
    }
    return (struct placement){MEMORY_PAGEABLE, 0};
}

static void copy_now(struct gpu *gpu, void *to, const void *from, size_t bytes)
{
    struct queue *queue = &gpu->queues[QUEUE_UP];
    REQUIRE(!gpu->table->copy(gpu->device, queue->stream, &(struct copy){to, from, bytes, bytes, bytes, 1}));
    REQUIRE(!queue_drain(queue));
}

static void acquire(struct engine *engine, void *context)
{
    struct allocation *allocation = context;
    struct gpu *gpu = &engine->gpus[allocation->gpu];
    allocation->memory = allocation->host;
    if (allocation->place == MANAGED)
        simulator()->adopt(allocation->host, allocation->bytes,
                           (struct placement){MEMORY_MANAGED, allocation->gpu});
    else if (allocation->place != PAGEABLE)
        REQUIRE(!gpu->table->pin(gpu->device, allocation->host,
                                 allocation->bytes / (allocation->place == PARTLY_PINNED ? 2 : 1)));
    if (allocation->place == ON_DEVICE) {
        REQUIRE(!gpu->table->allocate(gpu->device, allocation->bytes, (void **)&allocation->memory));
        copy_now(gpu, allocation->memory, allocation->host, allocation->bytes);
    }
}

static void give_back(struct engine *engine, void *context)
{
    struct allocation *allocation = context;
    struct gpu *gpu = &engine->gpus[allocation->gpu];
    if (allocation->place == ON_DEVICE) {
        copy_now(gpu, allocation->host, allocation->memory, allocation->bytes);
        gpu->table->release(gpu->device, allocation->memory);
    }
    if (allocation->place == MANAGED) {
        REQUIRE(simulator()->disown(allocation->host));
    } else if (allocation->place != PAGEABLE) {
        REQUIRE(gpu->table->locate(gpu->device, allocation->host, 1).kind == MEMORY_PINNED);
        gpu->table->unpin(gpu->device, allocation->host);
    }
}

static struct sim_fault fault;

/* Returns what the simulated device counted during the call. */
static struct sim_counters solve_placed(struct rng *rng, struct call shape,
                                        const enum place places[OPERAND_COUNT], int gpu)
{
    struct problem problem = problem_create(rng, shape);
    struct call call = problem.call;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        size_t bytes = problem.bytes[operand];
        allocations[operand] =
            (struct allocation){bytes ? places[operand] : PAGEABLE, gpu, bytes, map_pages(bytes + 1), NULL};
        memcpy(allocations[operand].host, call.operands[operand].data, bytes);
        REQUIRE(engine_run(acquire, NULL, &allocations[operand]));
        call.operands[operand].data = allocations[operand].memory;
    }
    simulator()->reset_counters();
    simulator()->set_fault(fault);
    enum route route = run_call(&call);
    simulator()->set_fault((struct sim_fault){0});
    struct sim_counters counters = simulator()->counters();
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        REQUIRE(engine_run(give_back, NULL, &allocations[operand]));
        memcpy(problem.call.operands[operand].data, allocations[operand].host, problem.bytes[operand]);
        munmap(allocations[operand].host, problem.bytes[operand] + 1);
    }
    bool solved = problem_solved(&problem);
    bool routed = route == ROUTE_GPU || counters.faults > 0;
    if (!solved || !routed) {
        fprintf(stderr, "places %d %d %d, route %d: ", places[0], places[1], places[2], route);
        call_print(stderr, &call);
    }
    REQUIRE(solved && routed);
    problem_free(&problem);
    return counters;
}

static struct rng set_up(struct rig rig)
{
    struct rng rng = rig_set_up(rig);
    watch_allocations(locate);
    REQUIRE(started_engine());
    return rng;
}

static void any_mix_of_places(int variant)
{
    int devices = variant < 2 ? 1 : 3;
    struct rng rng =
        set_up((struct rig){.devices = devices, .tile = variant % 2 ? 7 : 0, .seed = (uint64_t)variant});
    for (int index = 0; index < repetitions(8) * ROUTINE_COUNT; index++) {
        enum place places[OPERAND_COUNT];
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
            places[operand] =
                (enum place)random_between(&rng, PAGEABLE, real_devices() ? ON_DEVICE : MANAGED);
        solve_placed(&rng, random_call_up_to(&rng, routine_at(index), 30), places,
                     (int)random_between(&rng, 0, devices - 1));
    }
}

/* The CPU cannot reach them, so neither their size nor the lack of a product may send them there. */
static void device_operands_are_used_where_they_are(int variant)
{
    struct rng rng = set_up((struct rig){.devices = 2, .automatic = true, .seed = (uint64_t)variant});
    for (int index = 0; index < 2 * ROUTINE_COUNT; index++) {
        struct call shape = random_call_up_to(&rng, routine_at(index), 20);
        if (index >= ROUTINE_COUNT)
            shape.alpha = (struct scalar){0};
        struct sim_counters traffic =
            solve_placed(&rng, shape, (enum place[]){ON_DEVICE, ON_DEVICE, ON_DEVICE}, 0);
        REQUIRE_THAT(traffic.bytes_up + traffic.bytes_down + traffic.bytes_peer, ==, 0);
    }
}

/* A tile on the diagonal is cut into blocks of several sizes, and its other triangle is the program's. */
static void gemmt_keeps_to_its_triangle_in_gpu_memory(int managed)
{
    struct rng rng = set_up((struct rig){.seed = (uint64_t)managed});
    static const int64_t orders[] = {1, 16, 17, 32, 49, 64, 65, 150};
    for (size_t i = 0; i < 2 * LENGTH(orders); i++) {
        struct routine routine = {FAMILY_GEMMT, (enum element)(i / 2 % ELEMENT_COUNT)};
        struct call shape = random_call(&rng, routine, orders[i / 2], orders[i / 2], 5);
        shape.uplo = "LU"[i % 2];
        solve_placed(&rng, shape, (enum place[]){PAGEABLE, ON_DEVICE, managed ? MANAGED : ON_DEVICE}, 0);
    }
}

/* An output that kernels update where it lies can be computed again only if the call does not read it. */
static void a_passing_failure_loses_nothing(int variant)
{
    setenv("ULMS_LOG_LEVEL", "error", 0);
    struct rng rng = set_up((struct rig){.devices = 2, .tile = 7, .seed = (uint64_t)variant});
    uint64_t faults = 0;
    for (int index = 0; index < repetitions(12) * ROUTINE_COUNT; index++) {
        struct call shape = random_call_up_to(&rng, routine_at(index), 24);
        enum place places[OPERAND_COUNT];
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
            places[operand] = (enum place)random_between(
                &rng, PAGEABLE, operand == OPERAND_C && call_reads_output(&shape) ? PARTLY_PINNED : MANAGED);
        fault = (struct sim_fault){SIM_ANY, index % 7 > 1 ? (uint64_t)random_between(&rng, 1, 40) : 0, false,
                                   random_one_in(&rng, 2)};
        faults += solve_placed(&rng, shape, places, index % 2).faults;
    }
    REQUIRE(faults > 0);
}

static void lose_an_output_on_the_device(int deferred)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    struct rng rng = set_up((struct rig){.tile = 4});
    fault = (struct sim_fault){SIM_KERNEL, 3, false, deferred};
    solve_placed(&rng, random_call(&rng, (struct routine){FAMILY_TRSM, ELEMENT_D}, 12, 12, 12),
                 (enum place[]){PAGEABLE, PAGEABLE, ON_DEVICE}, 0);
}

static void a_half_updated_device_output_is_never_returned(int deferred)
{
    int status = 0;
    waitpid(child_start(lose_an_output_on_the_device, deferred), &status, 0);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

/* Operands that stay where they are until the process ends. */
static struct problem adopted_problem(struct rng *rng, enum element element, enum memory_kind kind)
{
    struct call shape = random_call(rng, (struct routine){FAMILY_GEMM, element}, 9, 9, 9);
    shape.alpha = (struct scalar){1, 0};
    shape.beta = (struct scalar){0};
    struct problem problem = problem_create(rng, shape);
    adopt_operands(&problem, kind);
    watch_allocations(simulator()->locate);
    return problem;
}

static void managed_operands_stay_on_the_cpu_when_they_should(int variant)
{
    struct rng rng = rig_set_up((struct rig){.automatic = true});
    setenv("ULMS_OFFLOAD", variant == 0 ? "never" : "auto", 1);
    routed_lapack_matrix = variant == 1 ? &rng : NULL;
    struct problem problem = adopted_problem(&rng, ELEMENT_D, MEMORY_MANAGED);
    solve(&problem, variant < 2 ? ROUTE_CPU : ROUTE_GPU);
    REQUIRE((engine_state() == ENGINE_COLD) == (variant < 2));
    problem_free(&problem);
}

static void solve_misaligned(int kind)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    struct rng rng = rig_set_up((struct rig){0});
    struct problem problem = adopted_problem(&rng, ELEMENT_Z, MEMORY_MANAGED);
    size_t bytes = problem.bytes[OPERAND_A];
    char *shifted = map_pages(bytes + sizeof(double)) + sizeof(double);
    simulator()->adopt(shifted, bytes, (struct placement){(enum memory_kind)kind, 0});
    struct call call = problem.call;
    call.operands[OPERAND_A].data = memcpy(shifted, call.operands[OPERAND_A].data, bytes);
    REQUIRE(run_call(&call) == ROUTE_CPU && problem_solved(&problem));
    problem_free(&problem);
}

static void misaligned_managed_operands_stay_on_the_cpu(int variant)
{
    (void)variant;
    solve_misaligned(MEMORY_MANAGED);
}

/* Neither side can compute it. */
static void a_misaligned_device_operand_is_refused(int variant)
{
    (void)variant;
    int status = 0;
    waitpid(child_start(solve_misaligned, MEMORY_DEVICE), &status, 0);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

static struct problem lasting;

static void solve_lasting(void)
{
    solve(&lasting, ROUTE_GPU);
}

static void *solve_for_ever(void *unused)
{
    for (;;)
        solve_lasting();
    return unused;
}

static void linger(void)
{
    usleep(50000);
}

static void *solve_once(void *unused)
{
    solve_lasting();
    return unused;
}

static void solve_on_another_thread(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, solve_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* In an exit handler, on a thread that one waits for, and on a thread that outlives them all. */
static void device_operands_are_served_to_the_end(int variant)
{
    struct rng rng = rig_set_up((struct rig){0});
    lasting = adopted_problem(&rng, ELEMENT_D, MEMORY_DEVICE);
    atexit(linger);
    solve_lasting();
    pthread_t thread;
    if (variant < 2)
        atexit(variant ? solve_on_another_thread : solve_lasting);
    else
        REQUIRE(pthread_create(&thread, NULL, solve_for_ever, NULL) == 0 && pthread_detach(thread) == 0);
}

static void a_gpu_that_was_given_up_still_serves_its_operands(int variant)
{
    setenv("ULMS_LOG_LEVEL", "error", 0);
    struct rng rng = rig_set_up((struct rig){.seed = (uint64_t)variant});
    lasting = adopted_problem(&rng, ELEMENT_D, MEMORY_DEVICE);
    struct call shape = call_of_shape(FAMILY_GEMM, ELEMENT_D, 9, 9, 9);
    while (engine_state() != ENGINE_UNAVAILABLE) {
        simulator()->set_fault((struct sim_fault){SIM_KERNEL, 1, false, false});
        solve_shape(&rng, shape, ROUTE_HYBRID);
    }
    solve_shape(&rng, shape, ROUTE_CPU);
    solve_lasting();
    REQUIRE(engine_release_memory() && simulator()->counters().device_bytes[0] == 0);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(any_mix_of_places, 4, 2),
        CASE(device_operands_are_used_where_they_are, 1, 1),
        CASE(gemmt_keeps_to_its_triangle_in_gpu_memory, 2, 1),
        CASE(a_passing_failure_loses_nothing, 2, 0),
        CASE(a_half_updated_device_output_is_never_returned, 2, 0),
        CASE(managed_operands_stay_on_the_cpu_when_they_should, 3, 0),
        CASE(misaligned_managed_operands_stay_on_the_cpu, 1, 0),
        CASE(a_misaligned_device_operand_is_refused, 1, 0),
        CASE(device_operands_are_served_to_the_end, 3, 0),
        CASE(a_gpu_that_was_given_up_still_serves_its_operands, 1, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
