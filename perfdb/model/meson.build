core_sources += files('emulation.c', 'grid.c', 'kernel.c', 'measured.c')
