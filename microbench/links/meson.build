microbench_sources += files('links.c', 'power.c', 'staged.c', 'start.c')
