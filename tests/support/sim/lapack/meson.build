sim_sources += host_step_source + files('solver.c')
