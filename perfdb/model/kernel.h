/* Level-3 times from a processor's rates alone, and how level-3 calls are named in samples. */
#pragma once

#include "perfdb/model/measured.h"

/* What kernel_seconds gives without measurements. */
double modelled_seconds(const struct processor *processor, const struct call *call);

/* The sizes that a call's time depends on: m, n and k for gemm; the order of the triangular or symmetric
 * matrix and the other dimension for the rest. */
void kernel_sizes(const struct call *call, double size[SAMPLE_SIZES]);

/* The reverse: the call that calibration times for these sizes. */
struct call kernel_of_sizes(enum family family, enum element element, const double size[SAMPLE_SIZES]);

/* False unless `name` is a plain level-3 routine name such as "dgemm". */
bool kernel_by_name(const char *name, enum family *family, enum element *element);

/* gemmt does syrk's arithmetic, and is predicted from syrk's samples. */
static inline enum family family_measured_for(enum family family)
{
    return family_is_gemmt(family) ? FAMILY_SYRK : family;
}
