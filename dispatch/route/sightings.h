/* Whether a matrix has earned a copy on the GPU. Pure. All figures are seconds.
 *
 * A copy costs an upload, and rewriting protected pages costs many uploads more. So a matrix is kept once the
 * gains that it has missed while it seemed unchanged pay for the upload and for the risk of that. A matrix
 * that has been short-lived must pay for the whole rewrite, and one whose copy has lost time for much more.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct keeping_costs {
    double upload, rewrite; /* the latter is 0 for a matrix that is promised to be constant */
};

/* Starts zeroed. */
struct sighting {
    uint64_t fingerprint;
    int uses;             /* since the fingerprint last changed; counted only as far as it matters */
    double credit;        /* gains missed in those uses or, while it is kept, made */
    double gain;          /* of one use */
    double spent;         /* on making its copy, as measured; 0 if unknown */
    double penalty;       /* the least price */
    const char *obstacle; /* why it could not be kept when it was last due */
    bool short_lived;
    bool vetted;  /* nothing was found against keeping it */
    bool kept;    /* as far as is known here */
    bool spoiled; /* its copy was found stale */
};

/* A use of a matrix that has no copy. */
void sighting_note_use(struct sighting *sighting, uint64_t fingerprint, struct keeping_costs costs);

double sighting_price(const struct sighting *sighting, struct keeping_costs costs);

bool sighting_is_due(const struct sighting *sighting, struct keeping_costs costs);

void sighting_note_kept(struct sighting *sighting, double spent);

void sighting_note_obstacle(struct sighting *sighting, const char *obstacle, struct keeping_costs costs);
