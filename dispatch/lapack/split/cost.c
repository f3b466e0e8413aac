#include "dispatch/lapack/split/cost.h"

#include "devmem/process/signals.h"
#include "dispatch/lapack/in_core/cost.h"
#include "perfdb/model/arithmetic.h"

/* A panel has a backup on the host, and cuSOLVER's workspace may be as large again on the card. */
static const double most_of_matrix = 0.2, most_of_memory = 0.45;
/* Each row that an interchange reaches brings a whole cache line. */
static const double line_bytes = 64;

enum { MOST_NARROWINGS = 3 };

struct pricing {
    struct split split;
    struct split_plan plan;
    bool impossible;
    struct priced_piece *list; /* may be NULL */
};

static void add(struct pricing *pricing, struct priced_piece piece)
{
    struct split_plan *plan = &pricing->plan;
    plan->predicted.seconds += piece.predicted.seconds;
    plan->predicted.joules += piece.predicted.joules;
    plan->predicted.bytes_up += piece.predicted.bytes_up;
    plan->predicted.bytes_down += piece.predicted.bytes_down;
    plan->predicted.bytes_peer += piece.predicted.bytes_peer;
    plan->panels += piece.kind == PIECE_PANEL;
    plan->updates += piece.kind == PIECE_UPDATE;
    plan->gpus |= piece.gpus;
    if (pricing->list)
        pricing->list[plan->pieces] = piece;
    plan->pieces++;
}

static bool price_panel(struct split *split, const struct problem *panel, int64_t first, bool divisible)
{
    (void)first;
    struct pricing *pricing = (struct pricing *)split;
    if (pricing->impossible)
        return true;
    struct in_core_prediction predicted = predict_in_core(panel, false, split->machine);
    if (predicted.call.obstacle || predicted.device_bytes > split->budget->memory[0]) {
        pricing->impossible = !divisible;
        return !divisible;
    }
    struct side_prediction cost = {.seconds = predicted.call.gpu_seconds,
                                   .joules = predicted.call.gpu_joules,
                                   .bytes_up = predicted.call.card.bytes_up,
                                   .bytes_down = predicted.call.card.bytes_down};
    add(pricing, (struct priced_piece){PIECE_PANEL, lapack_name(panel->routine, panel->element), panel->m,
                                       panel->n, 1, cost});
    return true;
}

static void price_update(struct split *split, const struct call *call)
{
    struct pricing *pricing = (struct pricing *)split;
    if (pricing->impossible)
        return;
    struct plan plan;
    sigset_t mask = signals_hold(0);
    split_plan_update(split, call, &plan);
    bool on_cpu = plan.route == ROUTE_CPU;
    add(pricing, (struct priced_piece){PIECE_UPDATE, routine_name(call->family, call->element), call->m,
                                       call->n, on_cpu ? 0 : layout_gpus(&plan.gpu.layout),
                                       on_cpu ? plan.cpu : plan.gpu.predicted});
    plan_free(&plan);
    signals_release(&mask);
}

static void price_interchanges(struct split *split, const struct interchanges *interchanges)
{
    const struct host_model *host = &split->machine->host;
    double size = (double)element_size(split->problem->element);
    double column = lesser((double)(split->problem->m - interchanges->first) * size,
                           (double)interchanges->count * (size + line_bytes));
    double seconds = column * (double)interchanges->cols / host->staged_up;
    struct side_prediction cost = {.seconds = seconds, .joules = seconds * host->processor.watts};
    add((struct pricing *)split, (struct priced_piece){PIECE_INTERCHANGE, "interchange", interchanges->count,
                                                       interchanges->cols, 0, cost});
}

static const struct split_actions actions = {price_panel, price_update, price_interchanges};

static struct split_plan price(struct split split)
{
    struct pricing pricing = {split, .plan.panel_elements = split.panel_elements};
    split_follow(&pricing.split);
    return pricing.impossible || !pricing.plan.gpus ? (struct split_plan){0} : pricing.plan;
}

struct split_plan plan_split(const struct problem *problem, const struct machine *machine,
                             const struct budget *budget)
{
    struct split split = {problem, &actions, machine, budget,
                          .panel_elements = lesser(most_of_matrix * (double)problem->m * (double)problem->n,
                                                   most_of_memory * (double)budget->memory[0] /
                                                       (double)element_size(problem->element))};
    struct split_plan best = price(split);
    if (split_is_forced(problem, budget))
        return best;
    /* The other GPUs wait for a panel, so with several it may pay to have smaller ones. */
    for (int i = 0; i < MOST_NARROWINGS && best.panels && best.gpus > 1; i++) {
        split.panel_elements /= 4;
        struct split_plan narrower = price(split);
        if (!split_is_planned(&narrower) || prediction_score(&narrower.predicted, budget->objective) >=
                                                prediction_score(&best.predicted, budget->objective))
            break;
        best = narrower;
    }
    return best;
}

void split_list_pieces(const struct problem *problem, const struct machine *machine,
                       const struct budget *budget, const struct split_plan *plan,
                       struct priced_piece *pieces)
{
    struct pricing pricing = {{problem, &actions, machine, budget, .panel_elements = plan->panel_elements},
                              .list = pieces};
    split_follow(&pricing.split);
}
