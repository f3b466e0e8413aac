core_sources += files('arena.c', 'bring_up.c', 'engine.c', 'queue.c')
