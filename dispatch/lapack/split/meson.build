core_sources += files('cost.c', 'interchange.c', 'recursion.c', 'run.c')
