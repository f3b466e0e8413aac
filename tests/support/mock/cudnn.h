/* A stand-in for cuDNN, whose convolutions call their handle back to launch a kernel. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct descriptor {
    bool is_filter;
    size_t bytes;
};

/* Returns `algorithm` as its status. */
typedef int convolution(void (*handle)(void *from, void *to), void *alpha,
                        struct descriptor *first_descriptor, void *first,
                        struct descriptor *second_descriptor, void *second, void *method, int algorithm,
                        void *workspace, size_t workspace_bytes, void *beta,
                        struct descriptor *output_descriptor, void *output);
convolution cudnnConvolutionForward, cudnnConvolutionBackwardData, cudnnConvolutionBackwardFilter;

int cudnnGetTensorSizeInBytes(const struct descriptor *descriptor, size_t *bytes);
int cudnnGetFilterSizeInBytes(const struct descriptor *descriptor, size_t *bytes);
