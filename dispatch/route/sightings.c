#include "dispatch/route/sightings.h"

#include "perfdb/model/arithmetic.h"

/* A loop that changes its matrix at every fifth step never gets this far. */
enum { CONVINCING_USES = 6 };
/* The share of a rewrite that a matrix without a history must pay for. */
static const double rewrite_risk = 0.15;
/* What no fingerprint foretells may lose this share of the gains that are missed in between. */
static const double tolerated_loss = 0.02;

static void begin_anew(struct sighting *sighting)
{
    sighting->uses = 0;
    sighting->credit = 0;
    sighting->vetted = false;
}

/* The copy has gone. A change that the fingerprint misses is taken for a small one. */
static void settle(struct sighting *sighting, bool visibly_changed, struct keeping_costs costs)
{
    double cost = greater(costs.upload, sighting->spent) + costs.rewrite * (visibly_changed     ? 1
                                                                            : sighting->spoiled ? rewrite_risk
                                                                                                : 0);
    double loss = cost - sighting->credit;
    sighting->penalty =
        loss <= 0 ? 0 : greater(2 * sighting->penalty, visibly_changed ? 2 * cost : loss / tolerated_loss);
    sighting->short_lived = loss > 0;
    if (loss <= 0 && !visibly_changed && !sighting->spoiled)
        sighting->credit = costs.upload + costs.rewrite;
    else
        begin_anew(sighting);
    sighting->kept = sighting->spoiled = false;
}

void sighting_note_use(struct sighting *sighting, uint64_t fingerprint, struct keeping_costs costs)
{
    bool changed = sighting->uses > 0 && fingerprint != sighting->fingerprint;
    if (sighting->kept) {
        settle(sighting, changed, costs);
    } else if (changed) {
        sighting->short_lived = sighting->credit < costs.upload + costs.rewrite;
        sighting->obstacle = NULL;
        begin_anew(sighting);
    }
    sighting->fingerprint = fingerprint;
    sighting->uses += sighting->uses < CONVINCING_USES;
}

double sighting_price(const struct sighting *sighting, struct keeping_costs costs)
{
    bool trusted = !sighting->short_lived && sighting->uses >= CONVINCING_USES;
    return greater(costs.upload + costs.rewrite * (trusted ? rewrite_risk : 1), sighting->penalty);
}

bool sighting_is_due(const struct sighting *sighting, struct keeping_costs costs)
{
    return sighting->credit >= sighting_price(sighting, costs);
}

void sighting_note_kept(struct sighting *sighting, double spent)
{
    sighting->spent = spent;
    sighting->kept = true;
    sighting->spoiled = false;
    sighting->credit = 0;
    sighting->obstacle = NULL;
}

void sighting_note_obstacle(struct sighting *sighting, const char *obstacle, struct keeping_costs costs)
{
    sighting->penalty = 2 * sighting_price(sighting, costs);
    sighting->credit = 0;
    sighting->obstacle = obstacle;
    sighting->vetted = false;
}
