microbench_sources += files('bench.c', 'calibration.c', 'sweep.c', 'trials.c')
