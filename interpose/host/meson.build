interpose_sources += files('allocator.c', 'copy.c', 'early_start.c')
