core_sources += files('exits.c', 'forks.c', 'last_thread.c', 'lifetime.c', 'loader_locks.c', 'memory_use.c',
                      'signals.c', 'tables.c', 'threads.c')
