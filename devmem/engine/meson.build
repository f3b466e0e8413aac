core_sources += files('arena.c', 'bring_up.c', 'engine.c', 'lease.c', 'queue.c')
