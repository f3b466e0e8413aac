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

void follow_packed(struct lapack_job *job, recipe *full, double passes)
{
    const struct problem *problem = job->problem;
    full(job);
    require_workspace(job, 0, 0, 0);
    on_cpu(job, passes * (double)problem->n + (double)problem->k, CPU_LEVEL2, problem->n, problem->n, 0);
}
