/* What the model predicts for benchmark cases on this machine, and what deciding costs. Prints a line of JSON
 * for each case, or without cases a table of the costs. */
#include "dispatch/level3/level3.h"
#include "dispatch/route/gpus.h"
#include "tests/bench/case.h"
#include "tools/explain/budget.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { PLANNING_REPEATS = 3, DECISION_REPEATS = 20000 };

static struct call call_of_case(const char *text)
{
    static const enum family families[] = {[GEMM] = FAMILY_GEMM, [SYRK] = FAMILY_SYRK, [SYR2K] = FAMILY_SYR2K,
                                           [SYMM] = FAMILY_SYMM, [TRMM] = FAMILY_TRMM, [TRSM] = FAMILY_TRSM};
    struct bench_case c = case_parse(text);
    struct call call = call_of_shape(families[c.kind],
                                     (enum element)strcspn("sdcz", (char[]){c.precision, 0}), c.m, c.n, c.k);
    call.beta.real = c.beta;
    if (c.kind == GEMM) {
        call.trans_a = c.trans_a;
        call.trans_b = c.trans_b;
    }
    for (enum operand operand = OPERAND_A; operand <= OPERAND_B; operand++)
        call.operands[operand].ld = call_extent(&call, operand).rows;
    return call;
}

struct planned_call {
    enum route route;
    double seconds, cpu_seconds, planning_seconds;
};

static struct planned_call predict(const struct machine *machine, const char *text, bool force_gpu)
{
    struct call call = call_of_case(text);
    struct budget budget = idle_budget(settings_in_force(), machine);
    budget.force_gpu = force_gpu;
    struct planned_call prediction = {.planning_seconds = INFINITY};
    for (int i = 0; i < PLANNING_REPEATS; i++) {
        struct plan plan;
        double start = now();
        plan_call(&call, machine, &budget, &plan);
        prediction = (struct planned_call){
            plan.route, plan.route == ROUTE_CPU ? plan.cpu.seconds : plan.gpu.predicted.seconds,
            plan.cpu.seconds, fmin(prediction.planning_seconds, now() - start)};
        plan_free(&plan);
    }
    return prediction;
}

static int forwarded;

static void count_call(struct cpu_blas *cpu)
{
    (void)cpu;
    forwarded++;
}

static void skip_part(struct cpu_blas *cpu, const struct call *part)
{
    (void)cpu;
    (void)part;
}

/* For a call that is too large for the size test and still stays on the CPU, whose BLAS here takes no time.
 */
static void print_repeated_decision(const char *text)
{
    struct call call = call_of_case(text);
    struct cpu_blas cpu = {.identity = &cpu, .forward = count_call, .compute = skip_part};
    static double data[OPERAND_COUNT][1 << 20];
    memset(data, 0, sizeof data);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        call.operands[operand].data = data[operand];
    forwarded = 0;
    double start = now();
    for (int i = 0; i < DECISION_REPEATS && forwarded == i; i++)
        dispatch_level3(&call, &cpu);
    if (forwarded == DECISION_REPEATS)
        printf("repeated decision, %s: %.0f ns\n", text, 1e9 * (now() - start) / DECISION_REPEATS);
    else
        printf("repeated decision, %s: not timed, since it is offloaded\n", text);
}

static void print_costs(const struct machine *machine)
{
    static const char *const cases[] = {
        "dgemm:100x100x100",       "dgemm:300x300x300",          "dgemm:600x600x600",
        "dgemm:1200x1200x1200",    "dgemm:4096x4096x4096",       "dgemm:16384x16384x16384",
        "dgemm:65536x65536x65536", "dgemm:8192x8192x256:beta=1", "dgemm:30000x60x2000",
        "dsyrk:2000x2000x30000",   "dtrsm:8192x8192x8192",
    };
    printf("%-28s %5s %14s %12s %8s\n", "new plan", "route", "predicted ms", "planning us", "share");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct planned_call p = predict(machine, cases[i], false);
        printf("%-28s %5s %14.3f %12.1f %7.2f%%\n", cases[i], p.route == ROUTE_CPU ? "cpu" : "gpu",
               1e3 * p.seconds, 1e6 * p.planning_seconds, 100 * p.planning_seconds / p.seconds);
    }
    print_repeated_decision("dgemm:130x130x130");
    print_repeated_decision("dgemm:850x850x3:beta=1");
}

int main(int argc, char **argv)
{
    const char *reason = "";
    const struct machine *machine = started_engine() ? known_machine(&reason) : NULL;
    if (!machine)
        errx(1, "%s", reason[0] ? reason : engine_trouble());
    if (argc == 1)
        print_costs(machine);
    for (int i = 1; i < argc; i++) {
        struct planned_call chosen = predict(machine, argv[i], false),
                            forced = predict(machine, argv[i], true);
        printf("{\"case\": \"%s\", \"cpu\": %g, \"gpu\": %g, \"chosen\": %g, \"planning\": %g}\n", argv[i],
               chosen.cpu_seconds, forced.seconds, chosen.seconds, chosen.planning_seconds);
    }
    return 0;
}
