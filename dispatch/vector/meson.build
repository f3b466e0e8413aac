core_sources += files('host.c', 'job.c', 'kept.c', 'vector.c')
