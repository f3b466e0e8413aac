/* The device table: all that the library asks of a GPU. A back end is a module that exports one
 * `const struct device_table ulms_device_table`, and further tables for other work by other names. */
#pragma once

#include "devmem/types/call.h"

#define MODULE_EXPORT __attribute__((visibility("default")))

enum { DEVICE_TABLE_VERSION = 4, MAX_GPUS = 16 };

enum device_status { DEVICE_OK, DEVICE_PENDING, DEVICE_NO_MEMORY, DEVICE_FAILED };

/* What kind of memory an operand lies in. */
enum memory_kind {
    MEMORY_PAGEABLE,
    MEMORY_UNTOUCHED, /* pageable, and its pages do not exist yet */
    MEMORY_PINNED,
    MEMORY_MANAGED,
    MEMORY_DEVICE
};

struct placement {
    enum memory_kind kind;
    int card; /* for MEMORY_DEVICE and MEMORY_MANAGED */
};

struct device_properties {
    char name[96];
    int card;
    bool simulated;
    bool uses_cpu_blas; /* and may need that library's threads */
    int major, minor;   /* compute capability */
    int multiprocessors;
    double clock_hz;
    int single_to_double_ratio;
    size_t memory_bytes, l2_bytes;
    double memory_bandwidth; /* bytes per second */
    double link_bandwidth;   /* raw bytes per second each way, to the host; 0 if unknown */
    int numa_node;           /* -1 if unknown */
    char pci_id[16];         /* 0000:3b:00.0 */
    uint64_t peer_cards;     /* bit c: card c is reachable without the host */
};

/* Whether a kernel is computed with integer arithmetic, on a device that does so from this side up, or never
 * if that is 0. */
static inline bool kernel_is_emulated(const struct call *call, int64_t least_side)
{
    return least_side > 0 && call->family == FAMILY_GEMM && element_real(call->element) == ELEMENT_D &&
           !scalar_is_zero(call->alpha) && smaller(smaller(call->m, call->n), call->k) >= least_side;
}

/* `height` runs of `width` bytes between pinned, managed or device memory, on any devices. */
struct copy {
    void *to;
    const void *from;
    size_t to_pitch, from_pitch, width, height;
};

/* Copies a region's worth of elements from the start of one matrix to the start of another. */
static inline struct copy copy_between(struct matrix to, struct matrix from, enum element element,
                                       struct region region)
{
    size_t size = element_size(element);
    return (struct copy){to.data, from.data, to.ld * size, from.ld * size, region.rows * size, region.cols};
}

struct device;
struct stream;
struct event;

/* Any thread may call any entry, but only one at a time launches kernels on one device. Entries that
 * take a stream are asynchronous and keep nothing that their arguments point to, operand data aside;
 * their failure may surface later, in query or drain. */
struct device_table {
    int version;
    /* Why this thread's latest failing entry failed. */
    const char *(*error_text)(void);

    /* `request` is the N of sim:N, else 0. Creates no context. */
    enum device_status (*count)(int request, int *cards);
    enum device_status (*describe)(int card, struct device_properties *properties);
    /* Loads the BLAS kernels' library. May run beside open, and must finish before prepare. */
    enum device_status (*load_kernels)(void);
    /* A card may be opened more than once. Devices, streams and events last until the process ends. */
    enum device_status (*open)(int card, struct device **device);
    /* Creates the BLAS handle; kernel works from then on. */
    enum device_status (*prepare)(struct device *device);
    /* After load_kernels: why the card cannot emulate double precision, in static storage; or NULL, and the
     * size of the workspace that it needs. */
    const char *(*can_emulate)(const struct device_properties *card, size_t *workspace_bytes);
    /* Later kernels are emulated as kernel_is_emulated says, in that much of the device's memory. */
    void (*emulate)(struct device *device, int64_t least_side, void *workspace);
    enum device_status (*enable_peer)(struct device *device, int peer_card);

    enum device_status (*free_memory)(struct device *device, size_t *bytes);
    enum device_status (*allocate)(struct device *device, size_t bytes, void **memory);
    void (*release)(struct device *device, void *memory);
    /* Pins for every device. */
    enum device_status (*pin)(struct device *device, void *memory, size_t bytes);
    void (*unpin)(struct device *device, void *memory);
    /* MEMORY_PAGEABLE unless all the bytes lie in one allocation of another kind. */
    struct placement (*locate)(struct device *device, const void *memory, size_t bytes);

    enum device_status (*create_stream)(struct device *device, struct stream **stream);
    enum device_status (*create_event)(struct device *device, struct event **event);
    enum device_status (*record)(struct device *device, struct stream *stream, struct event *event);
    /* Later work on the stream waits for the event's latest record, which may be another device's. */
    enum device_status (*wait)(struct device *device, struct stream *stream, struct event *event);
    /* DEVICE_OK once the work before the event's latest record is done, DEVICE_PENDING until then. */
    enum device_status (*query)(struct device *device, struct event *event);
    /* Whatever it returns, none of the stream's work runs afterwards. */
    enum device_status (*drain)(struct device *device, struct stream *stream);
    /* Waits for all work on the card, the program's own included. */
    enum device_status (*drain_card)(struct device *device);

    enum device_status (*copy)(struct device *device, struct stream *stream, const struct copy *copy);
    /* Moves managed memory to the device. */
    enum device_status (*prefetch)(struct device *device, struct stream *stream, const void *memory,
                                   size_t bytes);
    enum device_status (*kernel)(struct device *device, struct stream *stream, const struct call *call);
};
