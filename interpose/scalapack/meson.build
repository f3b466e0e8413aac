interpose_sources += files('symbols.c')
