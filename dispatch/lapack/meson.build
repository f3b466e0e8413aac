core_sources += files('backup.c', 'cost.c', 'job.c', 'lapack.c', 'problem.c', 'run.c', 'survey.c')

subdir('steps')
subdir('recipes')
subdir('split')
