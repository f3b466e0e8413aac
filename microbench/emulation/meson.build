microbench_suites += 'emulation'
microbench_sources += files('accuracy.c', 'suite.c')
