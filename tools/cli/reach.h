/* Whether a preload can reach a program's BLAS, judged from its files. Only Python and R are run, to say
 * where their parts are. */
#pragma once

#include <stdbool.h>

enum reach { REACH_YES, REACH_MAYBE, REACH_NO };

struct reach_verdict {
    enum reach reach;
    const char *finding, *advice; /* advice may be NULL */
};

/* `program` is a path, or a name to look for in PATH. */
struct reach_verdict reach_judge(const char *program);

/* By its name: julia, or julia-1.11. */
bool is_julia(const char *program);
