core_sources += files('loader.c')
