#include "dispatch/lapack/recipes/recipes.h"

static recipe *const recipes[] = {
#define X(name, ...) name##_recipe,
    ALL_ROUTINES(X)
#undef X
};

void job_follow(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    int64_t longest = problem->m > problem->n ? problem->m : problem->n;
    job->bytes = ARRAY_ALIGNMENT; /* a step's info comes first */
    job->constants = new_array(job, longest > problem->k ? longest : problem->k, CONSTANT_COLUMNS);
    recipes[problem->routine](job);
}
