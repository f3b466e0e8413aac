#include "tools/explain/explain.h"

#include "dispatch/route/describe.h"
#include "dispatch/route/gpus.h"
#include "tools/explain/budget.h"
#include "tools/explain/request.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct machine *machine_of_profile(const char *path)
{
    static struct profile profile;
    static struct machine machine;
    char problem[PROFILE_PROBLEM_BYTES];
    if (profile_load(path, NULL, &profile, problem) != PROFILE_GOOD) {
        fprintf(stderr, "ulms explain: cannot use the profile %s: %s\n", path, problem);
        return NULL;
    }
    profile_machine(&profile, &machine);
    profile_clear(&profile);
    return &machine;
}

/* `*trouble` is set if there is no GPU. */
static const struct machine *this_machine(const char **trouble)
{
    const struct engine *engine = started_engine();
    struct device_properties gpus[MAX_GPUS] = {0};
    int count = engine ? engine->gpu_count : 0;
    for (int g = 0; g < count; g++)
        gpus[g] = engine->gpus[g].properties;
    if (!engine)
        *trouble = engine_trouble();
    const struct machine *machine = machine_describe(settings_get(), gpus, count);
    if (!machine)
        fputs("ulms explain: out of memory\n", stderr);
    return machine;
}

static void limit_to_free_memory(struct engine *engine, void *context)
{
    struct budget *budget = context;
    for (int g = 0; g < engine->gpu_count; g++) {
        if (engine->open_gpus >> g & 1)
            budget->memory[g] = memory_budget(engine, g);
    }
}

static void limit_to_listed_cards(const struct device_list *devices, struct budget *budget)
{
    for (int g = 0; g < MAX_GPUS && devices->count > 0; g++) {
        bool listed = false;
        for (int i = 0; i < devices->count; i++)
            listed |= devices->cards[i] == g;
        if (!listed)
            budget->memory[g] = 0;
    }
}

static void plan_request(const struct request *request, const char *trouble, struct explanation *explanation)
{
    const struct settings *settings = settings_get();
    struct budget budget = idle_budget(settings, explanation->machine);
    if (request->profile)
        limit_to_listed_cards(&settings->devices, &budget);
    else
        engine_run(limit_to_free_memory, NULL, &budget);
    budget.tile = settings->tile;
    budget.force_gpu = settings->offload == OFFLOAD_ALWAYS;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        budget.placements[operand].kind = operand == OPERAND_C ? request->output : request->inputs;

    if (settings->offload == OFFLOAD_NEVER)
        trouble = "ULMS_OFFLOAD is never";
    if (settings->skip && settings_skips(settings, explanation->routine))
        trouble = "ULMS_SKIP names the routine";
    if (explanation->m == 0 || explanation->n == 0)
        trouble = "the call is empty";
    if (!trouble && !has_gpus(&budget))
        trouble = "no GPU has memory for ULMS";
    if (trouble)
        memset(budget.memory, 0, sizeof budget.memory);
    request->subject.kind->plan(&request->subject, &budget, explanation);
    if (trouble)
        explanation->plan.reason = trouble;
}

static bool show(const struct request *request, const struct explanation *explanation)
{
    FILE *out = request->file ? fopen(request->file, "we") : stdout;
    bool written = out != NULL;
    if (out) {
        request->show(explanation, out);
        written = fflush(out) == 0 && !ferror(out);
    }
    if (out && request->file)
        written &= fclose(out) == 0;
    if (!written)
        fprintf(stderr, "ulms explain: cannot write %s: %s\n", request->file ? request->file : "the output",
                strerror(errno));
    else if (request->file)
        fprintf(stderr, "ulms explain: wrote %s\n", request->file);
    return written;
}

int explain_main(int argc, char **argv)
{
    struct request request;
    enum request_status status = request_parse(argc, argv, &request);
    if (status != REQUEST_READY)
        return status == REQUEST_HELPED ? EXIT_SUCCESS : 2;

    const char *trouble = NULL;
    struct explanation explanation = {.elsewhere = request.profile};
    if (!request.subject.kind->describe(&request.subject, &explanation))
        return 2;
    explanation.machine = request.profile ? machine_of_profile(request.profile) : this_machine(&trouble);
    if (!explanation.machine)
        return EXIT_FAILURE;
    plan_request(&request, trouble, &explanation);
    if (!explanation.tiled && !explanation.pieces &&
        (request.show == explain_as_svg || request.show == explain_as_dot)) {
        if (explanation.plan.route == ROUTE_CPU)
            complain("this %s has no schedule to draw, since it stays on the CPU: %s", explanation.routine,
                     explanation.plan.reason);
        else
            complain("this %s has no schedule to draw, since it is not cut into tiles or panels",
                     explanation.routine);
        return 2;
    }
    bool shown = show(&request, &explanation);
    plan_free(&explanation.plan);
    free(explanation.pieces);
    return shown ? EXIT_SUCCESS : EXIT_FAILURE;
}
