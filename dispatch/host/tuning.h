/* ULMS_HOST_TUNING: speeding up what the program does on the host around its calls. */
#pragma once

/* In a job. Tuning begins with the first one, so that a program that offloads nothing notices nothing. */
void host_tuning_begin(int threads);
