#include "dispatch/lapack/slowness.h"

#include "dispatch/route/experience.h"
#include "perfdb/model/arithmetic.h"

#include <stdatomic.h>

/* Shorter calls are timed mostly by chance. */
static const double shortest_seconds = 1e-3;

/* An offloaded call is rarely timed on the CPU again, so a passing load must not be believed in full. */
static const double trust = 0.6;

/* No library is this much quicker than the model: such a call met a bad pivot or a trivial matrix. */
static const double least_believed_ratio = 0.15;

enum { OCTAVES = 16 };

struct slowness {
    _Atomic float least_ratio; /* of observed to modelled time; 0 if there is none yet */
    _Atomic unsigned uses;     /* of a ratio above 1 */
};

static struct slowness *slowness_of(const struct problem *problem, double modelled)
{
    static struct slowness records[LAPACK_ROUTINE_COUNT][ELEMENT_COUNT][OCTAVES];
    int octave = (int)lesser(binary_log(modelled / shortest_seconds), OCTAVES - 1);
    return &records[problem->routine][problem->element][octave];
}

void slowness_observe(const struct problem *problem, double modelled, double seconds)
{
    if (modelled < shortest_seconds || seconds < least_believed_ratio * modelled)
        return;
    _Atomic float *least = &slowness_of(problem, modelled)->least_ratio;
    float known = *least, ratio = (float)(seconds / modelled);
    if (known == 0 || ratio < known)
        *least = ratio;
}

double slowness_expect(const struct problem *problem, double modelled)
{
    if (modelled < shortest_seconds)
        return modelled;
    struct slowness *slowness = slowness_of(problem, modelled);
    double ratio = slowness->least_ratio;
    if (ratio <= 1)
        return ratio > 0 ? modelled * ratio : modelled;
    return experience_doubts_cpu(++slowness->uses) ? modelled : modelled * greater(1, trust * ratio);
}
