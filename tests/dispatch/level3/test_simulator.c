/* The simulated device must be as awkward as it claims, or the other tests prove little. */
#include "tests/dispatch/level3/cases.h"
#include "tests/support/problem.h"
#include "tests/support/simulator.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

static const struct device_table *table;
static struct device *device;
static struct stream *first, *second;
static struct event *event;
static double host[2];
static double *on_card;

static void open_card(void)
{
    int cards = 0;
    table = simulator_table("ulms_device_table");
    REQUIRE(!table->count(1, &cards) && !table->load_kernels() && !table->open(0, &device) &&
            !table->prepare(device));
    REQUIRE(!table->create_stream(device, &first) && !table->create_stream(device, &second));
    REQUIRE(!table->create_event(device, &event) && !table->pin(device, host, sizeof host));
    REQUIRE(!table->allocate(device, sizeof *on_card, (void **)&on_card));
}

static enum device_status copy_one(struct stream *stream, double *to, const double *from)
{
    return table->copy(device, stream, &(struct copy){to, from, 8, 8, 8, 1});
}

/* Up on one stream and down on another. */
static enum device_status round_trip(double value, bool waits)
{
    host[0] = value;
    REQUIRE(!copy_one(first, on_card, &host[0]) && !table->record(device, first, event));
    REQUIRE(!waits || !table->wait(device, second, event));
    REQUIRE(!copy_one(second, &host[1], on_card) && !table->record(device, second, event));
    REQUIRE(host[1] != value);
    enum device_status status;
    while ((status = table->query(device, event)) == DEVICE_PENDING)
        ;
    REQUIRE(table->drain_card(device) == status);
    return status;
}

static void only_a_wait_orders_two_streams(int waits)
{
    open_card();
    REQUIRE(isnan(*on_card));
    int right = 0;
    for (int value = 1; value <= 200; value++)
        right += round_trip(value, waits) == DEVICE_OK && host[1] == value;
    REQUIRE(waits ? right == 200 : right > 20 && right < 180);
}

static void a_deferred_failure_drops_dependent_work(int lasting)
{
    open_card();
    simulator()->set_fault((struct sim_fault){SIM_COPY, 1, lasting, true});
    REQUIRE(round_trip(1, true) == DEVICE_FAILED && host[1] == 0);
    REQUIRE(table->query(device, event) == DEVICE_FAILED);
    REQUIRE(round_trip(2, true) == (lasting ? DEVICE_FAILED : DEVICE_OK));
    REQUIRE(host[1] == (lasting ? 0 : 2));
}

static void variables_set_capacity_and_faults(int variant)
{
    (void)variant;
    setenv("ULMSSIM_MEMORY", "4K", 1);
    setenv("ULMSSIM_FAIL", "copy:2", 1);
    open_card();
    void *memory = NULL;
    REQUIRE(table->allocate(device, 4096, &memory) == DEVICE_NO_MEMORY);
    for (int nth = 1; nth <= 3; nth++)
        REQUIRE(copy_one(first, on_card, host) == (nth == 2 ? DEVICE_FAILED : DEVICE_OK));
}

static void copy_badly(int pageable)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    open_card();
    double unpinned = 0;
    copy_one(first, pageable ? on_card : on_card + 1, pageable ? &unpinned : host);
}

static void a_bad_copy_aborts(int pageable)
{
    REQUIRE(!child_passed(child_start(copy_badly, pageable)));
}

static void kernels_agree_with_the_reference(int large)
{
    open_card();
    struct rng rng = {1};
    for (int index = 0; index < repetitions(large ? 4 : 40) * ROUTINE_COUNT; index++) {
        struct call shape = large ? random_call(&rng, routine_at(index), 43, 47, 41)
                                  : random_call_up_to(&rng, routine_at(index), 9);
        shape = gemmt_as_square(&shape);
        if (random_one_in(&rng, 10))
            shape.alpha = (struct scalar){0};
        struct problem problem = problem_create(&rng, shape);
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
            simulator()->adopt(problem.call.operands[operand].data, problem.bytes[operand],
                               (struct placement){MEMORY_DEVICE, 0});
        REQUIRE(!table->kernel(device, first, &problem.call) && !table->drain(device, first));
        REQUIRE(problem_solved(&problem));
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
            REQUIRE(simulator()->disown(problem.call.operands[operand].data));
        problem_free(&problem);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(only_a_wait_orders_two_streams, 2, 0),    CASE(a_deferred_failure_drops_dependent_work, 2, 0),
        CASE(variables_set_capacity_and_faults, 1, 0), CASE(a_bad_copy_aborts, 2, 0),
        CASE(kernels_agree_with_the_reference, 2, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
