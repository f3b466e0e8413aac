/* The report's section on matrices that are kept on the GPU. It appears once there is something to say. */
#pragma once

void reuse_report_upload(double bytes);

/* A large input had no copy. The reason is in static storage. */
void reuse_report_refusal(const char *reason);

void reuse_report_restart(void);
