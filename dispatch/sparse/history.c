#include "dispatch/sparse/history.h"

#include "dispatch/route/experience.h"
#include "perfdb/model/arithmetic.h"

#include <stdatomic.h>

/* One word holds a whole record, so no lock is needed. A newer shape replaces an older one. */
struct sighting {
    _Alignas(8) uint32_t tag; /* its lowest bit is REPEATED */
    float seconds;
};

enum { RECORD_COUNT = 1024, REPEATED = 1 };
static _Atomic struct sighting records[RECORD_COUNT];
static _Atomic unsigned runs[RECORD_COUNT]; /* on either route, beside the CPU's record */

static uint64_t hash(const struct sparse_kernel *product, enum route route)
{
    const int64_t keys[] = {product->s.rows,
                            product->s.cols,
                            product->s.entries,
                            product->width,
                            product->element,
                            product->trans,
                            product->row_major,
                            scalar_is_zero(product->beta),
                            route};
    uint64_t mixed = 0;
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        mixed = (mixed + (uint64_t)keys[i] + 1) * UINT64_C(0x9e3779b97f4a7c15);
        mixed ^= mixed >> 32;
    }
    return mixed;
}

static uint32_t repeated_tag(uint64_t key)
{
    return (uint32_t)(key >> 32) | REPEATED;
}

void history_add(const struct sparse_kernel *product, enum route route, double seconds)
{
    uint64_t key = hash(product, route);
    struct sighting old = records[key % RECORD_COUNT];
    struct sighting latest = {repeated_tag(key) - REPEATED, (float)seconds};
    if ((old.tag | REPEATED) == repeated_tag(key)) {
        /* A GPU that has become busy must show. */
        bool follows = route == ROUTE_GPU && (old.tag & REPEATED);
        struct run_time run = {.offloaded = true, .seconds = seconds};
        latest =
            (struct sighting){repeated_tag(key), (float)(follows ? experience_blend(old.seconds, seconds, run)
                                                                 : lesser(old.seconds, seconds))};
    } else if (route == ROUTE_CPU) {
        runs[key % RECORD_COUNT] = 0;
    }
    records[key % RECORD_COUNT] = latest;
    runs[hash(product, ROUTE_CPU) % RECORD_COUNT]++;
}

double history_seconds(const struct sparse_kernel *product, enum route route, double predicted)
{
    uint64_t key = hash(product, route);
    struct sighting record = records[key % RECORD_COUNT];
    if (record.tag != repeated_tag(key))
        return predicted;
    bool doubted = route == ROUTE_CPU && experience_doubts_cpu(runs[key % RECORD_COUNT]);
    return doubted ? lesser(record.seconds, predicted) : record.seconds;
}
