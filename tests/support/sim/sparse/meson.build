sim_sources += files('table.c')
