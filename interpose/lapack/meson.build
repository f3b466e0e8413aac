interpose_sources += files('symbols.c', 'timed.c')
