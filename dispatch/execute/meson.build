core_sources += files('conductor.c', 'copiers.c', 'exceptions.c', 'execute.c', 'move.c', 'pieces.c',
                      'resident.c', 'run.c', 'trace.c')
