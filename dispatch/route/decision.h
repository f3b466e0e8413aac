/* Which side a call is better off on, by the model and by observed times. NULL stands for the GPUs, and a
 * reason for the CPU. */
#pragma once

#include "dispatch/route/routing.h"

/* By what holds whatever the GPUs could gain. */
const char *decision_screen(struct operation *operation);

/* By a prediction alone. */
const char *decision_by_model(const struct prediction *prediction, enum objective objective);

/* For this machine, with its GPUs warm and idle. Fills in the prediction and the terms. */
const char *decision_take(struct operation *operation, const struct machine *machine);

void decision_learn(const struct operation *operation, struct run_time run);
