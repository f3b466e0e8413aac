/* How a card is joined to the host. */
#pragma once

#include "devmem/backend/device.h"

enum attachment {
    ATTACHED_BY_PCIE,
    ATTACHED_BY_NVLINK, /* to the CPU, as on Grace Hopper */
    ATTACHED_ON_CHIP    /* sharing the CPU's memory, as on GB10 */
};

/* Sets numa_node and link_bandwidth, given pci_id, memory_bandwidth and sysfs's folder of PCI devices. */
void describe_slot(const char *devices, enum attachment attachment, struct device_properties *card);
