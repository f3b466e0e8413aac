microbench_suites += 'lapack'
host_call_source = files('host_call.c')
microbench_sources += host_call_source + files('suite.c')
