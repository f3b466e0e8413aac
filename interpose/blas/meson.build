interpose_sources += files('batch.c', 'batch_symbols.c', 'forwarded.c', 'handle.c', 'level3.c', 'signature.c')
