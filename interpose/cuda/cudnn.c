/* cuDNN's convolutions describe their tensors, so the launches inside them have known extents. */
#include "dispatch/settings/settings.h"
#include "interpose/cuda/framework.h"
#include "interpose/entry/entry.h"
#include "interpose/resolve/binding.h"

enum { TENSORS = 3, WORKSPACE_WORD = 8, WORKSPACE_BYTES_WORD = 9 };

/* All three routines take thirteen words and return a status. Each descriptor is followed by its data. */
typedef unsigned convolution(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
                             void *, void *, void *);
static const int descriptor_words[TENSORS] = {2, 4, 11};

/* 0 if cuDNN does not say. */
static size_t described_bytes(const struct binding *binding, bool is_filter, void *descriptor)
{
    unsigned (*get_size)(void *, size_t *) =
        binding_sibling(binding, is_filter ? "cudnnGetFilterSizeInBytes" : "cudnnGetTensorSizeInBytes");
    size_t bytes = 0;
    return get_size && descriptor && get_size(descriptor, &bytes) == 0 ? bytes : 0;
}

static bool convolve(const struct binding *binding, struct arguments *arguments)
{
    if (settings_get()->managed == MANAGED_OFF)
        return false;
#define WORD(index) argument_pointer(arguments, index)
    const int *filter = binding->symbol->data;
    struct ulms_extent extents[TENSORS + 1];
    for (int i = 0; i < TENSORS; i++)
        extents[i] = (struct ulms_extent){WORD(descriptor_words[i] + 1),
                                          described_bytes(binding, i == *filter, WORD(descriptor_words[i]))};
    extents[TENSORS] =
        (struct ulms_extent){WORD(WORKSPACE_WORD), argument_word(arguments, WORKSPACE_BYTES_WORD)};

    struct operands outer = framework_exchange_operands((struct operands){extents, TENSORS + 1});
    arguments->result =
        ((convolution *)binding->real)(WORD(0), WORD(1), WORD(2), WORD(3), WORD(4), WORD(5), WORD(6), WORD(7),
                                       WORD(8), WORD(9), WORD(10), WORD(11), WORD(12));
    framework_exchange_operands(outer);
    return true;
}

/* Which of a routine's tensors is the filter. */
static const int first = 0, second = 1, third = 2;

EXPORT_HANDLED(SPELLING_BARE, , , cudnnConvolutionForward, convolve, &second)
EXPORT_HANDLED(SPELLING_BARE, , , cudnnConvolutionBackwardData, convolve, &first)
EXPORT_HANDLED(SPELLING_BARE, , , cudnnConvolutionBackwardFilter, convolve, &third)
