/* The simulated module of this build, which the engine shares when ULMS_DEVICES is sim:N. */
#pragma once

#include "tests/support/sim/control.h"

/* One of its tables, such as "ulms_device_table". Aborts if it is not there. */
const void *simulator_table(const char *symbol);

const struct sim_control *simulator(void);
