core_sources += files('job.c', 'problem.c')
