/* Hermitian eigenproblems in packed storage. */
#include "dispatch/lapack/recipes/recipes.h"

static const double eigen_passes = 1.0 / 6, generalised_passes = 1.0 / 2;

/* The real routine's work holds this many square matrices. */
static void require_divide_and_conquer_workspace(struct lapack_job *job, double squares)
{
    bool is_complex = element_is_complex(job->problem->element);
    double n = (double)job->problem->n;
    if (n <= 1)
        return;
    if (job->problem->job == 'N')
        require_workspace(job, is_complex ? n : 2 * n, is_complex ? n : 0, 1);
    else if (is_complex)
        require_workspace(job, 2 * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n);
    else
        require_workspace(job, 1 + 6 * n + squares * n * n, 0, 3 + 5 * n);
}

void spev_recipe(struct lapack_job *job)
{
    follow_packed(job, syev_recipe, eigen_passes);
}

void spevd_recipe(struct lapack_job *job)
{
    follow_packed(job, syevd_recipe, eigen_passes);
    require_divide_and_conquer_workspace(job, 1);
}

void spevx_recipe(struct lapack_job *job)
{
    follow_packed(job, syevx_recipe, eigen_passes);
}

void spgv_recipe(struct lapack_job *job)
{
    follow_packed(job, sygv_recipe, generalised_passes);
}

void spgvd_recipe(struct lapack_job *job)
{
    follow_packed(job, sygvd_recipe, generalised_passes);
    require_divide_and_conquer_workspace(job, 2);
}

void spgvx_recipe(struct lapack_job *job)
{
    follow_packed(job, sygvx_recipe, generalised_passes);
}
