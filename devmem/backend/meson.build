core_sources += files('choice.c', 'loader.c', 'needs.c')
