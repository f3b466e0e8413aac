core_sources += files('file.c', 'number.c')
