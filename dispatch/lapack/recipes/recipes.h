/* One recipe for each row of routines.h. */
#pragma once

#include "dispatch/lapack/job/job.h"

typedef void recipe(struct lapack_job *job);

#define X(name, ...) recipe name##_recipe;
ALL_ROUTINES(X)
#undef X

/* Follows the problem's recipe. A live job must then be given to job_free. */
void job_follow(struct lapack_job *job);

/* For packed storage the `full` recipe serves, but the real routine needs another workspace, and is slower:
 * it works on one column at a time, with so many `passes` over the whole matrix for each. */
void follow_packed(struct lapack_job *job, recipe *full, double passes);
