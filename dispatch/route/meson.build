core_sources += files('describe.c', 'experience.c', 'gate.c', 'share.c')
