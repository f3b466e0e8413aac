/* A planned call, and the forms in which it can be shown. */
#pragma once

#include "dispatch/lapack/split/cost.h"
#include "dispatch/level3/plan/plan.h"

#include <stdio.h>

struct explanation {
    const char *routine;
    int64_t m, n, k;
    bool tiled;                  /* else the plan has no graph, layout or candidates */
    double flops, floor_seconds; /* 0 if unknown */
    const struct machine *machine;
    bool elsewhere; /* that machine is a profile's */
    struct plan plan;
    struct priced_piece *pieces; /* of a factorization that is split; to be freed */
    int64_t piece_count;
    char title[128]; /* such as "dgemm m=4 n=5 k=6" */
};

const char *explanation_route(const struct explanation *explanation);

/* The prediction for the route taken. */
const struct side_prediction *explanation_prediction(const struct explanation *explanation);

/* The title, the route and its time, on one line. */
void explanation_caption(const struct explanation *explanation, char *caption, size_t size);

/* Such as "dgemm 512 x 256". */
void piece_label(const struct priced_piece *piece, char *label, size_t size);

void explain_as_text(const struct explanation *explanation, FILE *out);
void explain_as_json(const struct explanation *explanation, FILE *out);
void explain_as_svg(const struct explanation *explanation, FILE *out);
void explain_as_dot(const struct explanation *explanation, FILE *out);
