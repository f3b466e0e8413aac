core_sources += files('cost.c', 'graph.c', 'term.c')
