/* One recipe for each row of routines.h. */
#pragma once

#include "dispatch/lapack/job/job.h"

typedef void recipe(struct lapack_job *job);

#define X(name, ...) recipe name##_recipe;
ALL_ROUTINES(X)
#undef X

/* Follows the problem's recipe. A live job must then be given to job_free. */
void job_follow(struct lapack_job *job);
