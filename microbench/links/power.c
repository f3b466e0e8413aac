#include "microbench/links/power.h"

#include <dlfcn.h>

/* NVML's entries return 0 on success. */
static struct {
    bool tried;
    int (*find_device)(const char *pci_id, void **device);
    int (*read_power)(void *device, unsigned *milliwatts);
} nvml;

static void load_nvml(void)
{
    nvml.tried = true;
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    int (*initialise)(void) = library ? (int (*)(void))dlsym(library, "nvmlInit_v2") : NULL;
    if (!initialise || initialise() != 0)
        return;
    nvml.find_device = (int (*)(const char *, void **))dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
    nvml.read_power = (int (*)(void *, unsigned *))dlsym(library, "nvmlDeviceGetPowerUsage");
}

double gpu_watts(const struct device_properties *gpu)
{
    if (gpu->simulated)
        return 0;
    if (!nvml.tried)
        load_nvml();
    void *device = NULL;
    unsigned milliwatts = 0;
    if (!nvml.find_device || !nvml.read_power || nvml.find_device(gpu->pci_id, &device) != 0 ||
        nvml.read_power(device, &milliwatts) != 0)
        return 0;
    return milliwatts / 1e3;
}
