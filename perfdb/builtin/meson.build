core_sources += files('builtin.c', 'lapack.c')
