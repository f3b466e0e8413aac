/* When the GPU starts, and how it lives with forks, exit and the caller's own state. */
#include "dispatch/level3/level3.h"
#include "dispatch/level3/plan/plan.h"
#include "dispatch/route/gpus.h"
#include "tests/dispatch/level3/rig.h"

#include <errno.h>
#include <fenv.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct routine dgemm = {FAMILY_GEMM, ELEMENT_D};

/* The smallest cube that a warm GPU clearly wins. */
static struct call mid_sized_call(void)
{
    const char *reason = NULL;
    const struct machine *machine = known_machine(&reason);
    REQUIRE(machine);
    for (int64_t order = 64;; order += 16) {
        struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, order, order, order);
        struct plan plan;
        plan_call(&call, machine, &(struct budget){.memory = {1 << 30}}, &plan);
        double gain = plan.cpu.seconds - plan.gpu.predicted.seconds;
        bool wins = plan.route != ROUTE_CPU && gain > plan.cpu.seconds / 2;
        plan_free(&plan);
        if (wins) {
            REQUIRE_THAT(gain, <, machine->host.cold_start / 2);
            return call;
        }
    }
}

/* A CPU that computes nothing keeps many calls quick. */
static void wait_for_start(struct cpu_blas *cpu)
{
    (void)cpu;
    engine_await();
}

static void skip_part(struct cpu_blas *cpu, const struct call *part)
{
    (void)cpu;
    (void)part;
}

static void one_mid_sized_call_never_starts_the_gpu_but_many_do(int variant)
{
    setenv("OMP_NUM_THREADS", "1", 1);
    struct rng rng = rig_set_up((struct rig){.devices = 4, .automatic = true, .seed = (uint64_t)variant});
    struct problem problem = problem_create(&rng, mid_sized_call());
    solve(&problem, ROUTE_CPU);
    REQUIRE(engine_state() == ENGINE_COLD && simulator()->counters().operations[SIM_ANY] == 0);
    for (int calls = 0; simulator()->counters().operations[SIM_KERNEL] == 0; calls++) {
        REQUIRE(calls < 500);
        dispatch_level3(&problem.call, &(struct cpu_blas){.forward = wait_for_start, .compute = skip_part});
    }
    /* A call this small has no use for the other three cards. */
    REQUIRE_THAT(simulator()->counters().open_cards, ==, 1);
    problem_free(&problem);
}

static void small_calls_never_start_the_gpu(int variant)
{
    struct rng rng = rig_set_up((struct rig){.automatic = true, .seed = (uint64_t)variant});
    for (int index = 0; index < 20 * ROUTINE_COUNT; index++)
        solve_shape(&rng, random_call_up_to(&rng, routine_at(index), 16), ROUTE_CPU);
    REQUIRE(may_ever_offload() && engine_state() == ENGINE_COLD);
    REQUIRE(settings_change("ULMS_OFFLOAD", "never") && !may_ever_offload());
}

static void solve_one(int route)
{
    struct rng rng = {1};
    solve_shape(&rng, random_call(&rng, dgemm, 20, 20, 20), (enum route)route);
}

static void solve_on_the_cpu(void)
{
    solve_one(ROUTE_CPU);
}

static void solve_in_late_child(int route)
{
    REQUIRE(may_ever_offload());
    solve_one(route);
    _exit(EXIT_SUCCESS);
}

static void a_child_uses_the_gpu_only_if_its_parent_had_not(int variant)
{
    rig_set_up((struct rig){.tile = 8, .seed = (uint64_t)variant});
    settings_in_force();
    REQUIRE(child_passed(child_start(solve_one, ROUTE_GPU)));
    solve_one(ROUTE_GPU);
    REQUIRE(child_passed(child_start(solve_in_late_child, ROUTE_CPU)));
    solve_one(ROUTE_GPU);
}

static _Atomic int calls_made;

static void *call_for_ever(void *unused)
{
    static _Thread_local struct problem problem;
    struct rng rng = {2};
    struct call shape = random_call(&rng, dgemm, 30, 30, 30);
    shape.beta = (struct scalar){0};
    problem = problem_create(&rng, shape);
    for (;; calls_made++) {
        run_call(&problem.call);
        REQUIRE(problem_solved(&problem));
    }
    return unused;
}

static void start_caller(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, call_for_ever, NULL) == 0);
    pthread_detach(thread);
}

static void forks_during_the_start(int variant)
{
    rig_set_up((struct rig){.devices = 3, .tile = 8, .seed = (uint64_t)variant});
    start_caller();
    while (engine_state() == ENGINE_COLD)
        ;
    for (int forks = 0; forks < 3 || calls_made == 0; forks++)
        REQUIRE(child_passed(child_start(solve_in_late_child, ROUTE_CPU)));
}

static _Atomic bool job_finished;

/* Lasts until a fork waits for it, and then needs another GPU. */
static bool finish_late(void)
{
    usleep(200 * 1000);
    engine_open(1U << 1);
    job_finished = true;
    return true;
}

static void require_finished_job(int unused)
{
    (void)unused;
    REQUIRE(job_finished);
}

static void a_fork_waits_for_the_job_in_hand(int unused)
{
    rig_set_up((struct rig){.devices = 2, .automatic = true});
    REQUIRE(started_engine());
    pthread_t holder = hold_engine(finish_late);
    REQUIRE(child_passed(child_start(require_finished_job, unused)));
    pthread_join(holder, NULL);
}

static _Atomic enum { NO_FORK, FORK_EXPECTED, FORK_UNDER_WAY } fork_stage;

static void linger_in_fork(void)
{
    if (fork_stage != FORK_EXPECTED)
        return;
    fork_stage = FORK_UNDER_WAY;
    usleep(200 * 1000);
}

/* This file is linked first, so its handler is registered before the library's and runs after them. */
__attribute__((constructor(101))) static void slow_down_forks(void)
{
    pthread_atfork(linger_in_fork, NULL, NULL);
}

static void finish_at_once(struct engine *engine, void *unused)
{
    (void)engine, (void)unused;
    job_finished = true;
}

static void *run_job_during_fork(void *unused)
{
    while (fork_stage != FORK_UNDER_WAY)
        usleep(200);
    REQUIRE(started_engine() && engine_run(finish_at_once, NULL, NULL));
    return unused;
}

static void require_nothing_begun(int started)
{
    REQUIRE(!job_finished && (started || engine_state() == ENGINE_COLD));
}

static void a_start_or_a_job_waits_for_a_fork(int started)
{
    rig_set_up((struct rig){.tile = 8});
    REQUIRE(!started || started_engine());
    pthread_t caller;
    REQUIRE(pthread_create(&caller, NULL, run_job_during_fork, NULL) == 0);
    fork_stage = FORK_EXPECTED;
    REQUIRE(child_passed(child_start(require_nothing_begun, started)));
    pthread_join(caller, NULL);
}

/* Even variants leave while the GPU starts, odd ones while it works. */
static void exit_while_other_threads_call(int variant)
{
    rig_set_up((struct rig){.devices = 2, .tile = 8, .seed = (uint64_t)variant});
    atexit(solve_on_the_cpu);
    for (int i = 0; i < 3; i++)
        start_caller();
    while (variant % 2 ? calls_made < variant : engine_state() == ENGINE_COLD)
        usleep(50);
}

static pthread_t queued_caller;

static bool exit_has_begun(void)
{
    return engine_state() != ENGINE_READY;
}

static void *expect_the_cpu(void *unused)
{
    solve_on_the_cpu();
    return unused;
}

static void join_queued_caller(void)
{
    pthread_join(queued_caller, NULL);
}

/* The handler stands for those that cuBLAS registers in mid-call, which run before ours. */
static void a_call_that_is_queued_at_exit_keeps_off_the_gpu(int unused)
{
    (void)unused;
    rig_set_up((struct rig){.tile = 8});
    solve_one(ROUTE_GPU);
    atexit(join_queued_caller);
    pthread_detach(hold_engine(exit_has_begun));
    REQUIRE(pthread_create(&queued_caller, NULL, expect_the_cpu, NULL) == 0);
    usleep(100 * 1000);
}

static void *call_and_keep_state(void *problem)
{
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    fesetround(FE_UPWARD);
    int traps = fegetexcept();
    errno = EDOM;
    enum route route = run_call(&((struct problem *)problem)->call);
    REQUIRE(errno == EDOM && fetestexcept(FE_ALL_EXCEPT) == 0);
    REQUIRE(fegetexcept() == traps && fegetround() == FE_UPWARD && route == ROUTE_GPU);
    return NULL;
}

static void a_caller_with_a_small_stack_and_traps_keeps_its_state(int variant)
{
    struct rng rng =
        rig_set_up((struct rig){.devices = 8, .tile = variant ? 4 : 0, .seed = (uint64_t)variant});
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN + (16 << 10)) == 0);
    for (int index = 0; index < ROUTINE_COUNT; index++) {
        struct problem problem = problem_create(&rng, random_call_up_to(&rng, routine_at(index), 20));
        pthread_t thread;
        REQUIRE(pthread_create(&thread, &attributes, call_and_keep_state, &problem) == 0);
        pthread_join(thread, NULL);
        REQUIRE(problem_solved(&problem));
        problem_free(&problem);
    }
    pthread_attr_destroy(&attributes);
}

/* SIGUSR1 would end the process if any thread of the library took it. */
static void signals_wait_for_the_program(int variant)
{
    rig_set_up((struct rig){.tile = 4, .threads = 4, .seed = (uint64_t)variant});
    solve_one(ROUTE_GPU);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    solve_one(ROUTE_GPU);
    REQUIRE(sigtimedwait(&signals, NULL, &(struct timespec){0}) == SIGUSR1);
}

static void lift_protection(int number, siginfo_t *fault, void *context)
{
    (void)number, (void)context;
    size_t page = (size_t)getpagesize();
    mprotect((char *)fault->si_addr - (uintptr_t)fault->si_addr % page, page, PROT_READ | PROT_WRITE);
}

static void a_write_barrier_works_on_our_threads(int variant)
{
    struct rng rng = rig_set_up((struct rig){.tile = 8, .seed = (uint64_t)variant});
    struct problem problem = problem_create(&rng, random_call(&rng, dgemm, 40, 40, 40));
    struct call call = problem.call;
    size_t bytes = problem.bytes[OPERAND_C];
    char *output = call.operands[OPERAND_C].data = map_pages(bytes);
    memcpy(output, problem.call.operands[OPERAND_C].data, bytes);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = lift_protection, .sa_flags = SA_SIGINFO}, NULL);
    REQUIRE(mprotect(output, bytes, PROT_READ) == 0 && run_call(&call) == ROUTE_GPU);
    memcpy(problem.call.operands[OPERAND_C].data, output, bytes);
    REQUIRE(problem_solved(&problem));
    problem_free(&problem);
}

static _Atomic bool last_thread_finished;

static void require_orderly_end(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    REQUIRE(last_thread_finished && !sigismember(&blocked, SIGTERM));
}

static void *solve_after_main(void *main_thread)
{
    pthread_setname_np(pthread_self(), "cuda_worker");
    pthread_join(*(pthread_t *)main_thread, NULL);
    solve_one(ROUTE_GPU);
    sleep(3); /* until the engine has been idle */
    last_thread_finished = true;
    return NULL;
}

static void the_process_ends_with_the_programs_last_thread(int variant)
{
    static pthread_t main_thread, last;
    rig_set_up((struct rig){.tile = 8, .seed = (uint64_t)variant});
    main_thread = pthread_self();
    atexit(require_orderly_end);
    REQUIRE(pthread_create(&last, NULL, solve_after_main, &main_thread) == 0);
    pthread_exit(NULL);
}

static void count_own_cpus(struct engine *engine, void *count)
{
    (void)engine;
    cpu_set_t own;
    REQUIRE(sched_getaffinity(0, sizeof own, &own) == 0);
    *(int *)count = CPU_COUNT(&own);
}

static void our_threads_leave_only_a_core_that_openmp_chose(int bound)
{
    setenv("OMP_PROC_BIND", bound ? "true" : "FALSE", 1);
    rig_set_up((struct rig){.threads = 2});
    cpu_set_t all, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_getaffinity(0, sizeof all, &all) == 0 && sched_setaffinity(0, sizeof one, &one) == 0);
    solve_one(ROUTE_GPU);
    int count = 0;
    REQUIRE(engine_run(count_own_cpus, NULL, &count));
    REQUIRE((count > 1) == (bound && CPU_COUNT(&all) > 1));
}

static void solve_many(int seed)
{
    struct rng rng = {(uint64_t)seed};
    for (int index = 0; index < ROUTINE_COUNT; index++)
        solve_shape(&rng, random_call_up_to(&rng, routine_at(index), real_devices() ? 150 : 30), ROUTE_GPU);
}

static void eight_processes_share_a_gpu(int variant)
{
    rig_set_up((struct rig){.tile = real_devices() ? 64 : 8, .threads = 2, .seed = (uint64_t)variant});
    pid_t children[8];
    for (size_t i = 0; i < LENGTH(children); i++)
        children[i] = child_start(solve_many, (int)i);
    for (size_t i = 0; i < LENGTH(children); i++)
        REQUIRE(child_passed(children[i]));
}

static void the_size_test_follows_changed_settings(int variant)
{
    (void)variant;
    rig_set_up((struct rig){.automatic = true});
    static const struct {
        const char *offload;
        uint64_t limit;
    } changes[] = {{"always", 0}, {"auto", SMALLEST_CANDIDATE}, {"always", 0}, {"auto", SMALLEST_CANDIDATE}};
    for (size_t i = 0; i < LENGTH(changes); i++) {
        REQUIRE(settings_change("offload", changes[i].offload));
        reset_small_call_limit();
        REQUIRE_THAT(small_call_limit, ==, changes[i].limit);
    }
    report_restart();
    reset_small_call_limit();
    REQUIRE_THAT(small_call_limit, ==, 0);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(one_mid_sized_call_never_starts_the_gpu_but_many_do, 1, 0),
        CASE(small_calls_never_start_the_gpu, 1, 0),
        CASE(the_size_test_follows_changed_settings, 1, 0),
        CASE(a_child_uses_the_gpu_only_if_its_parent_had_not, SANITIZED ? 0 : 1, 1),
        CASE(forks_during_the_start, SANITIZED ? 0 : 8, 1),
        CASE(a_fork_waits_for_the_job_in_hand, SANITIZED ? 0 : 1, 0),
        CASE(a_start_or_a_job_waits_for_a_fork, SANITIZED ? 0 : 2, 2),
        CASE(exit_while_other_threads_call, 8, 2),
        CASE(a_call_that_is_queued_at_exit_keeps_off_the_gpu, 1, 1),
        CASE(a_caller_with_a_small_stack_and_traps_keeps_its_state, 2, 1),
        CASE(signals_wait_for_the_program, 1, 1),
        CASE(a_write_barrier_works_on_our_threads, SANITIZED ? 0 : 1, 1),
        CASE(the_process_ends_with_the_programs_last_thread, SANITIZED ? 0 : 1, 1),
        CASE(our_threads_leave_only_a_core_that_openmp_chose, 2, 2),
        CASE(eight_processes_share_a_gpu, 1, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
