core_sources += files('cost.c', 'distributed.c', 'grid.c', 'layout.c', 'leader.c', 'local.c', 'messages.c',
                      'own_core.c', 'parts.c', 'presence.c', 'request.c', 'signature.c', 'stage.c',
                      'transfer.c', 'workspace.c')
