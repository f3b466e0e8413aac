#include "tests/support/mock/cudnn.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(misc-unused-parameters) */
int cudnnConvolutionForward(void (*handle)(void *, void *), void *alpha, struct descriptor *first_descriptor,
                            void *first, struct descriptor *second_descriptor, void *second, void *method,
                            int algorithm, void *workspace, size_t workspace_bytes, void *beta,
                            struct descriptor *output_descriptor, void *output)
{
    handle(first, output);
    return algorithm;
}
/* NOLINTEND(misc-unused-parameters) */

convolution cudnnConvolutionBackwardData __attribute__((alias("cudnnConvolutionForward")));
convolution cudnnConvolutionBackwardFilter __attribute__((alias("cudnnConvolutionForward")));

int cudnnGetTensorSizeInBytes(const struct descriptor *descriptor, size_t *bytes)
{
    *bytes = descriptor->bytes;
    return descriptor->is_filter;
}

int cudnnGetFilterSizeInBytes(const struct descriptor *descriptor, size_t *bytes)
{
    *bytes = descriptor->bytes;
    return !descriptor->is_filter;
}
