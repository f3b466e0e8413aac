interpose_sources += files('batch.c', 'batch_symbols.c', 'forwarded.c', 'gemmt.c', 'handle.c', 'level3.c',
                           'signature.c')
