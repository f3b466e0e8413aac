#include "devmem/cuda/slot.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_BYTES = 256, VENDOR_QEMU = 0x1b36, VENDOR_VMWARE = 0x15ad };

static const double nvlink_c2c_bandwidth = 450e9;

/* The number that a file of the PCI device starts with. */
static long pci_number(const char *device, const char *name, long unknown)
{
    char text[2 * PATH_BYTES];
    snprintf(text, sizeof text, "%s/%s", device, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return unknown;
    long number =
        fgets(text, sizeof text, file) && isdigit((unsigned char)text[0]) ? strtol(text, NULL, 0) : unknown;
    fclose(file);
    return number;
}

/* An idle card slows its link down, so the current speed says nothing. */
static double port_bandwidth(const char *device)
{
    return 1e9 / 8 * (double)pci_number(device, "max_link_speed", 0) *
           (double)pci_number(device, "current_link_width", 0);
}

/* A hypervisor's ports make their figures up, and those that pose as Intel's claim the first PCIe's speed. */
static bool is_virtual(const char *port)
{
    long vendor = pci_number(port, "vendor", 0);
    return vendor == VENDOR_QEMU || vendor == VENDOR_VMWARE || pci_number(port, "max_link_speed", 0) < 5;
}

/* That of the slowest port from the card up to the CPU. */
static double path_bandwidth(char device[PATH_BYTES])
{
    double slowest = port_bandwidth(device);
    for (size_t end = strlen(device); end + sizeof "/.." <= PATH_BYTES; end = strlen(device)) {
        memcpy(device + end, "/..", sizeof "/..");
        double port = port_bandwidth(device);
        if (port == 0 || is_virtual(device))
            break;
        slowest = port < slowest ? port : slowest;
    }
    return slowest;
}

void describe_slot(const char *devices, enum attachment attachment, struct device_properties *card)
{
    char device[PATH_BYTES];
    snprintf(device, sizeof device, "%s/%s", devices, card->pci_id);
    card->numa_node = (int)pci_number(device, "numa_node", -1);
    /* The other two appear as PCI devices too, with a token link that carries no data. */
    card->link_bandwidth = attachment == ATTACHED_BY_PCIE     ? path_bandwidth(device)
                           : attachment == ATTACHED_BY_NVLINK ? nvlink_c2c_bandwidth
                                                              : card->memory_bandwidth / 2;
}
