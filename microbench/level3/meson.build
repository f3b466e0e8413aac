microbench_sources += files('cpu.c', 'gpu.c', 'level3.c', 'sweep.c')
