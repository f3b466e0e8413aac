#include "dispatch/lapack/steps/signs.h"

#include "dispatch/route/gpus.h"

/* Vectors that the host takes together, so that their sums do not wait for each other. */
enum { GROUP = 8 };

bool has_standard_signs(const struct problem *problem)
{
    return lapack_multiplications(problem) >= SMALLEST_CANDIDATE;
}

/* What turns a vector that has this product with the weights. */
static double complex turn_for(double complex product, bool signs_only)
{
    if (signs_only || cimag(product) == 0)
        return creal(product) < 0 ? -1 : 1;
    return conj(product) / modulus(product);
}

static void turn_on_device(struct lapack_job *job, struct array columns, struct array turns)
{
    columns = columns_of(columns, 0, smaller(columns.cols, turns.rows));
    scale_into(job, 'R', turns, columns, columns);
}

void standardise_on_device(struct lapack_job *job, struct array leaders, struct array followers)
{
    if (leaders.cols == 0)
        return;
    struct array turns = fetch(job, product_of(job, leaders, 'T', weights(job, leaders.rows)));
    for (int64_t i = 0; i < turns.rows && is_live(job); i++)
        set_entry(turns, i, 0, turn_for(entry(turns, i, 0), false));
    turns = put(job, turns);
    turn_on_device(job, leaders, turns);
    turn_on_device(job, followers, turns);
}

/* Where a group's real numbers are: part p of element i of vector j is at p + i * along + j * across. */
struct layout_in_reals {
    void *data;
    int64_t along, across, count;
};

static struct layout_in_reals group_of(enum element element, struct host_vectors vectors, int64_t first)
{
    int64_t parts = element_is_complex(element) ? 2 : 1, ld = parts * vectors.matrix.ld;
    int64_t count = smaller(GROUP, vectors.count - first);
    if (vectors.in_rows)
        return (struct layout_in_reals){matrix_at(vectors.matrix, element, first, 0), ld, parts, count};
    return (struct layout_in_reals){matrix_at(vectors.matrix, element, 0, first), parts, ld, count};
}

static void find_turns(enum element element, struct host_vectors vectors, int64_t first, bool signs_only,
                       double complex turns[GROUP])
{
    struct layout_in_reals group = group_of(element, vectors, first);
    double real[GROUP] = {0}, imag[GROUP] = {0};
    for (int64_t i = 0; i < vectors.length; i++) {
        double weight = weight_value(i);
        for (int64_t j = 0; j < group.count; j++)
            real[j] += weight * real_at(group.data, element, i * group.along + j * group.across);
        for (int64_t j = 0; j < group.count && element_is_complex(element); j++)
            imag[j] += weight * real_at(group.data, element, i * group.along + j * group.across + 1);
    }
    for (int64_t j = 0; j < group.count; j++)
        turns[j] = turn_for(CMPLX(real[j], vectors.in_rows ? -imag[j] : imag[j]), signs_only);
}

static void turn_vector(enum element element, void *data, int64_t step, int64_t length, double complex turn)
{
    double c = creal(turn), s = cimag(turn);
    for (int64_t i = 0; element == ELEMENT_D && i < length; i++)
        ((double *)data)[i * step] *= c;
    for (int64_t i = 0; element == ELEMENT_S && i < length; i++)
        ((float *)data)[i * step] *= (float)c;
    struct array row = {{data, step / 2}, element, 1, length};
    for (int64_t i = 0; element_is_complex(element) && i < length; i++) {
        double complex value = entry(row, 0, i);
        set_entry(row, 0, i, CMPLX(c * creal(value) - s * cimag(value), c * cimag(value) + s * creal(value)));
    }
}

static void turn_group(enum element element, struct host_vectors vectors, int64_t first,
                       const double complex *turns, int64_t count)
{
    if (first >= vectors.count)
        return;
    struct layout_in_reals group = group_of(element, vectors, first);
    for (int64_t j = 0; j < smaller(count, group.count); j++)
        if (turns[j] != 1)
            turn_vector(element, (char *)group.data + j * group.across * element_size(element_real(element)),
                        group.along, vectors.length, vectors.in_rows ? conj(turns[j]) : turns[j]);
}

void standardise_on_host(enum element element, struct host_vectors leaders, struct host_vectors followers,
                         bool signs_only)
{
    for (int64_t first = 0; first < leaders.count; first += GROUP) {
        double complex turns[GROUP];
        find_turns(element, leaders, first, signs_only, turns);
        turn_group(element, leaders, first, turns, GROUP);
        turn_group(element, followers, first, turns, leaders.count - first);
    }
}
