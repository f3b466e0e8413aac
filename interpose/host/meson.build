interpose_sources += files('copy.c')
