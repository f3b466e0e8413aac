core_sources += files('last_thread.c', 'loader_locks.c', 'threads.c')
