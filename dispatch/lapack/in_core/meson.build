core_sources += files('backup.c', 'cost.c', 'run.c', 'survey.c')
