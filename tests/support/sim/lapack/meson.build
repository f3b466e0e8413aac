sim_sources += host_call_source + files('arrays.c', 'solver.c')
