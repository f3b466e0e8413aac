core_sources += files('copy_team.c', 'strided_copy.c', 'tuning.c')
