#include "tests/dispatch/level3/rig.h"

#include "dispatch/level3/level3.h"
#include "tests/support/reference.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const double real_card_bytes = 80e9;

void set_number(const char *variable, double value)
{
    char text[64];
    snprintf(text, sizeof text, value == (double)(int64_t)value ? "%.0f" : "%.12f", value);
    setenv(variable, text, 1);
}

struct rng rig_set_up(struct rig rig)
{
    char devices[16];
    snprintf(devices, sizeof devices, "sim:%d", rig.devices ? rig.devices : 1);
    setenv("ULMS_DEVICES", real_devices() ? real_devices() : devices, 1);
    setenv("ULMS_OFFLOAD", rig.automatic ? "auto" : "always", 1);
    set_number("ULMS_THREADS", rig.threads ? rig.threads : 2);
    if (rig.tile)
        set_number("ULMS_TILE", (double)rig.tile);
    if (rig.memory_bytes) {
        set_number("ULMSSIM_MEMORY", (double)rig.memory_bytes);
        set_number("ULMS_GPU_MEMORY_FACTOR",
                   real_devices() ? 100 * (double)rig.memory_bytes / real_card_bytes : 100);
    }
    set_number("ULMSSIM_SEED", (double)rig.seed);
    set_number("ULMSSIM_PEERS", !rig.no_peers);
    setenv("ULMSSIM_OPENBLAS", "0", 0);
    return (struct rng){rig.seed};
}

struct watched_cpu {
    struct cpu_blas blas;
    const struct call *call;
    pthread_t caller;
    enum route route;
};

static void forward(struct cpu_blas *blas)
{
    struct watched_cpu *cpu = (struct watched_cpu *)blas;
    REQUIRE(pthread_equal(cpu->caller, pthread_self()));
    REQUIRE(cpu->route == ROUTE_GPU);
    cpu->route = ROUTE_CPU;
    reference_compute(cpu->call);
}

static void compute(struct cpu_blas *blas, const struct call *part)
{
    struct watched_cpu *cpu = (struct watched_cpu *)blas;
    REQUIRE(pthread_equal(cpu->caller, pthread_self()));
    REQUIRE(cpu->route != ROUTE_CPU);
    REQUIRE(part->element == cpu->call->element);
    REQUIRE(part->family == cpu->call->family || part->family == FAMILY_GEMM);
    cpu->route = ROUTE_HYBRID;
    reference_compute(part);
}

enum route run_call(const struct call *call)
{
    static const char library = 0;
    struct watched_cpu cpu = {{&library, forward, .compute = compute}, call, pthread_self(), ROUTE_GPU};
    dispatch_level3(call, &cpu.blas);
    return cpu.route;
}

void solve(const struct problem *problem, enum route route)
{
    enum route taken = run_call(&problem->call);
    REQUIRE(problem_solved(problem));
    if (taken != route)
        call_print(stderr, &problem->call);
    REQUIRE_THAT(taken, ==, route);
}

void solve_shape(struct rng *rng, struct call shape, enum route route)
{
    struct problem problem = problem_create(rng, shape);
    solve(&problem, route);
    problem_free(&problem);
}

void adopt_operands(const struct problem *problem, enum memory_kind kind)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        simulator()->adopt(problem->call.operands[operand].data, problem->bytes[operand],
                           (struct placement){kind, 0});
}

char *map_pages(size_t bytes)
{
    char *pages =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    return pages;
}

static void copy_operand(const struct call *to, const struct call *from, enum operand operand, bool written)
{
    struct region extent = call_extent(from, operand);
    for (int64_t col = 0; col < extent.cols; col++)
        for (int64_t row = 0; row < extent.rows; row++)
            if (written ? reference_writes(from, row, col) : reference_reads(from, operand, row, col))
                memcpy(matrix_at(to->operands[operand], to->element, row, col),
                       matrix_at(from->operands[operand], from->element, row, col),
                       element_size(from->element));
}

void copy_inputs(const struct call *to, const struct call *from)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        copy_operand(to, from, operand, false);
}

void copy_output(const struct call *to, const struct call *from)
{
    copy_operand(to, from, OPERAND_C, true);
}

static _Atomic bool engine_held;
static bool (*engine_released)(void);

static void hold(struct engine *engine, void *unused)
{
    (void)engine, (void)unused;
    for (engine_held = true; !engine_released();)
        usleep(200);
}

static void *run_hold(void *unused)
{
    REQUIRE(engine_run(hold, NULL, unused));
    return NULL;
}

pthread_t hold_engine(bool (*released)(void))
{
    pthread_t holder;
    engine_held = false;
    engine_released = released;
    REQUIRE(pthread_create(&holder, NULL, run_hold, NULL) == 0);
    while (!engine_held)
        usleep(200);
    return holder;
}
