core_sources += files('builtin.c')
