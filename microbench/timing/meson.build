microbench_sources += files('bench.c', 'calibration.c', 'trials.c')
