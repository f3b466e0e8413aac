/* What the CPU says about itself. */
#pragma once

struct cpu_properties {
    char name[64];
    int online;           /* hardware threads of the node */
    int threads_per_core; /* of those */
    int vector_doubles;   /* in the widest vector register */
    int operations;       /* per vector lane and cycle */
    double clock_hz;
};

struct cpu_properties cpu_properties_read(void);
