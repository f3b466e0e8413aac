core_sources += files('builtin.c', 'cards.c', 'lapack.c')
