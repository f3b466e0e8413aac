interpose_sources += files('timed.c')
