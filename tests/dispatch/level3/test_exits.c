/* Calls that the program leaves without returning, and the floating-point exceptions that can make it. */
#include "devmem/process/tables.h"
#include "dispatch/level3/level3.h"
#include "dispatch/route/routing.h"
#include "tests/dispatch/level3/rig.h"

#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

static const struct routine dgemm = {FAMILY_GEMM, ELEMENT_D};
static sigjmp_buf back;

static void require_no_marker(void)
{
    REQUIRE(!inside_real_routine && !routed_lapack_matrix && process_router()->queued_nanoseconds == 0);
}

static void require_later_calls_offload(struct rng *rng)
{
    require_no_marker();
    solve_shape(rng, random_call(rng, dgemm, 20, 20, 20), ROUTE_GPU);
}

static void jump_back(int number)
{
    siglongjmp(back, number);
}

static void throw_exception(void)
{
    static struct _Unwind_Exception exception;
    _Unwind_RaiseException(&exception);
    REQUIRE(!"the exception finds its handler");
}

/* Looks at the state where a C++ handler would begin, since the jump that ends the test cleans up too. */
__attribute__((used)) static _Unwind_Reason_Code catch_all(int version, _Unwind_Action actions)
{
    (void)version;
    if (actions & _UA_SEARCH_PHASE)
        return _URC_HANDLER_FOUND;
    require_no_marker();
    siglongjmp(back, 1);
}

enum exit_kind { BY_LONGJMP, BY_EXCEPTION, EXIT_KIND_COUNT };
static enum exit_kind way_out;

static const char *keep_on_cpu(struct operation *operation)
{
    (void)operation;
    return "it is a test";
}

static void leave(struct operation *operation)
{
    REQUIRE(inside_real_routine && routed_lapack_matrix && !operation->lapack_matrix);
    way_out == BY_LONGJMP ? jump_back(1) : throw_exception();
}

static void call_inner_routine(struct operation *operation)
{
    static const struct operation_kind kind = {keep_on_cpu, .run_on_cpu = leave};
    REQUIRE(!inside_real_routine && routed_lapack_matrix == operation->lapack_matrix);
    route(&(struct operation){&kind, .outcome.routine = "dgemm"});
}

__attribute__((noinline)) static void call_driver(void)
{
    __asm__(".cfi_personality 0x1b, catch_all");
    static const struct operation_kind kind = {keep_on_cpu, .run_on_cpu = call_inner_routine};
    route(&(struct operation){&kind, .outcome.routine = "dgesv", .lapack_matrix = &kind});
    REQUIRE(!"the call is left");
}

static void the_real_routine_leaves_two_nested_calls(int variant)
{
    struct rng rng = rig_set_up((struct rig){.tile = 8});
    way_out = (enum exit_kind)variant;
    fesetround(FE_UPWARD);
    for (volatile int round = 0; round < 3; round++)
        if (!sigsetjmp(back, 0))
            call_driver();
    REQUIRE(fegetround() == FE_UPWARD);
    require_later_calls_offload(&rng);
}

static void do_nothing(struct cpu_blas *cpu)
{
    (void)cpu;
}

static void set_alarm(int64_t microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

/* The first alarms fall into the start of the GPU. */
static void a_signal_handler_leaves_at_any_moment(int variant)
{
    static struct rng rng;
    static struct problem problem;
    rng = rig_set_up((struct rig){.devices = real_devices() ? 1 : 2, .tile = 16, .seed = (uint64_t)variant});
    struct call shape = random_call(&rng, dgemm, 48, 48, 48);
    shape.alpha = (struct scalar){1, 0};
    problem = problem_create(&rng, shape);
    const char *output = problem.call.operands[OPERAND_C].data;
    signal(SIGALRM, jump_back);
    for (volatile int round = 0; round < 40; round++) {
        if (!sigsetjmp(back, 1)) {
            set_alarm(random_between(&rng, 1, 3000));
            for (;;)
                dispatch_level3(&problem.call, &(struct cpu_blas){.forward = do_nothing});
        }
        memset(problem.call.operands[OPERAND_C].data, 0, problem.bytes[OPERAND_C]);
        require_later_calls_offload(&rng);
        REQUIRE(!output[0] && memcmp(output, output + 1, problem.bytes[OPERAND_C] - 1) == 0);
    }
}

/* Here the time goes into the tables and the planner, which finds too many tiles to offload. */
static void a_signal_handler_leaves_the_decision(int variant)
{
    static struct rng rng;
    static double data[OPERAND_COUNT];
    rng = rig_set_up((struct rig){.automatic = true, .tile = 1, .seed = (uint64_t)variant});
    signal(SIGALRM, jump_back);
    for (volatile int round = 0; round < 500; round++) {
        if (!sigsetjmp(back, 1)) {
            set_alarm(random_between(&rng, 1, 200));
            for (;;) {
                struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, 1500, 1500 + round * variant, 1);
                call.beta.real = 1;
                for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
                    call.operands[operand].data = operand == OPERAND_C ? (void *)&call : data;
                dispatch_level3(&call, &(struct cpu_blas){.forward = do_nothing});
            }
        }
        require_no_marker();
        tables_lock();
        tables_unlock();
    }
}

static const char *accept(struct operation *operation)
{
    operation->residence = IN_MANAGED_MEMORY;
    return NULL;
}

static void interrupt_and_hang(struct engine *engine, void *number)
{
    (void)engine;
    kill(getpid(), *(int *)number);
    sleep(5);
    _exit(EXIT_FAILURE);
}

static int interruption;

static const char *hang_on_gpus(struct operation *operation, const struct machine *machine)
{
    (void)machine;
    submit_job(&operation->terms, interrupt_and_hang, NULL, &interruption);
    return NULL;
}

static void predict_an_hour(struct operation *operation, const struct machine *machine,
                            struct prediction *prediction)
{
    (void)operation, (void)machine;
    prediction->gpu_seconds = interruption == SIGHUP ? 3600 : 0;
}

static void be_interrupted(int number)
{
    static const struct operation_kind kind = {accept, .predict = predict_an_hour, hang_on_gpus};
    rig_set_up((struct rig){0});
    signal(interruption = number, SIG_DFL);
    route(&(struct operation){&kind, .outcome.routine = "dgemm"});
}

static void an_unhandled_signal_ends_the_program_in_mid_job(int variant)
{
    int number = (int[]){SIGINT, SIGTERM, SIGHUP}[variant], status = 0;
    waitpid(child_start(be_interrupted, number), &status, 0);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == number);
}

static _Atomic bool job_finished;

static void interrupt_and_finish(struct engine *engine, void *unused)
{
    (void)engine, (void)unused;
    usleep(100000);
    kill(getpid(), SIGALRM);
    usleep(100000);
    job_finished = true;
}

static const char *be_slow_on_gpus(struct operation *operation, const struct machine *machine)
{
    (void)machine;
    submit_job(&operation->terms, interrupt_and_finish, NULL, NULL);
    return NULL;
}

static void jump_back_on_main_thread(int number)
{
    REQUIRE(gettid() == getpid());
    jump_back(number);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* A threaded BLAS has idle threads that block no signal. */
static void the_handler_runs_on_the_calling_thread(int variant)
{
    static const struct operation_kind kind = {accept, .run_on_gpus = be_slow_on_gpus};
    struct rng rng = rig_set_up((struct rig){.tile = 8, .seed = (uint64_t)variant});
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, idle, NULL) == 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump_back_on_main_thread}, NULL);
    if (!sigsetjmp(back, 1)) {
        route(&(struct operation){&kind, .outcome.routine = "dgemm"});
        REQUIRE(!"the call is left");
    }
    REQUIRE(job_finished);
    require_later_calls_offload(&rng);
}

static int flags_of_product(double x, double y)
{
    enum { ORDER = 24 };
    static double data[OPERAND_COUNT][ORDER * ORDER];
    struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, ORDER, ORDER, ORDER);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        call.operands[operand].data = data[operand];
        for (int i = 0; i < ORDER * ORDER; i++)
            data[operand][i] = operand == OPERAND_A ? x : y;
    }
    feclearexcept(FE_ALL_EXCEPT);
    REQUIRE(run_call(&call) == ROUTE_GPU);
    return fetestexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO);
}

static void an_offloaded_product_raises_what_the_cpu_would(int variant)
{
    struct rng rng = rig_set_up((struct rig){.tile = 8, .seed = (uint64_t)variant});
    REQUIRE_THAT(flags_of_product(2, 3), ==, 0);
    REQUIRE_THAT(flags_of_product(NAN, 3), ==, 0);
    REQUIRE_THAT(flags_of_product(1e200, 1e200), ==, FE_OVERFLOW);
    REQUIRE_THAT(flags_of_product(INFINITY, 0), ==, FE_INVALID);
    signal(SIGFPE, jump_back);
    if (!sigsetjmp(back, 1) && feenableexcept(FE_OVERFLOW) != -1) {
        flags_of_product(1e200, 1e200);
        REQUIRE(!"the overflow traps");
    }
    require_later_calls_offload(&rng);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(the_real_routine_leaves_two_nested_calls, EXIT_KIND_COUNT, 0),
        CASE(a_signal_handler_leaves_at_any_moment, SANITIZED ? 0 : 2, 1),
        CASE(a_signal_handler_leaves_the_decision, SANITIZED ? 0 : 2, 0),
        CASE(the_handler_runs_on_the_calling_thread, SANITIZED ? 0 : 1, 0),
        CASE(an_unhandled_signal_ends_the_program_in_mid_job, 3, 0),
        CASE(an_offloaded_product_raises_what_the_cpu_would, 1, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
