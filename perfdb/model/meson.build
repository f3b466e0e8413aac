core_sources += files('grid.c', 'kernel.c', 'measured.c')
