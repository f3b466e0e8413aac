/* A GPU's power draw, from NVML where that is installed. */
#pragma once

#include "devmem/backend/device.h"

/* 0 if unknown. The driver averages over as much as the last second. */
double gpu_watts(const struct device_properties *gpu);
