core_sources += files('host.c', 'job.c', 'kept.c', 'timed.c', 'vector.c')
