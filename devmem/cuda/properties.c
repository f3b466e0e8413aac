/* Describes a card without creating a context on it. */
#include "devmem/cuda/backend.h"
#include "devmem/cuda/slot.h"

#include <stdio.h>

static int attribute(enum cudaDeviceAttr name, int card)
{
    int value = 0;
    return cuda_check(cudaDeviceGetAttribute(&value, name, card), "cudaDeviceGetAttribute") == DEVICE_OK
               ? value
               : 0;
}

enum device_status cuda_describe(int card, struct device_properties *properties)
{
    struct cudaDeviceProp cuda;
    int cards = 0;
    if (cuda_check(cudaGetDeviceProperties(&cuda, card), "cudaGetDeviceProperties") != DEVICE_OK ||
        cuda_check(cudaGetDeviceCount(&cards), "cudaGetDeviceCount") != DEVICE_OK)
        return DEVICE_FAILED;
    *properties = (struct device_properties){
        .card = card,
        .major = cuda.major,
        .minor = cuda.minor,
        .multiprocessors = cuda.multiProcessorCount,
        .clock_hz = attribute(cudaDevAttrClockRate, card) * 1e3,
        .single_to_double_ratio = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, card),
        .memory_bytes = cuda.totalGlobalMem,
        .l2_bytes = (size_t)cuda.l2CacheSize,
        .memory_bandwidth = 2e3 * attribute(cudaDevAttrMemoryClockRate, card) * cuda.memoryBusWidth / 8,
    };
    snprintf(properties->name, sizeof properties->name, "%.95s", cuda.name);
    snprintf(properties->pci_id, sizeof properties->pci_id, "%04x:%02x:%02x.0", cuda.pciDomainID & 0xffff,
             cuda.pciBusID & 0xff, cuda.pciDeviceID & 0xff);
    enum attachment attachment =
        cuda.integrated                                                                 ? ATTACHED_ON_CHIP
        : cuda.pageableMemoryAccessUsesHostPageTables && cuda.hostNativeAtomicSupported ? ATTACHED_BY_NVLINK
                                                                                        : ATTACHED_BY_PCIE;
    describe_slot("/sys/bus/pci/devices", attachment, properties);
    for (int peer = 0; peer < cards && peer < 64; peer++) {
        int reachable = peer == card;
        if (!reachable)
            cuda_check(cudaDeviceCanAccessPeer(&reachable, card, peer), "cudaDeviceCanAccessPeer");
        properties->peer_cards |= (uint64_t)(reachable != 0) << peer;
    }
    return DEVICE_OK;
}
