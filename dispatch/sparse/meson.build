core_sources += files('cost.c', 'offload.c', 'rows.c', 'sparse.c')
