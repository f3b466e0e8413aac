core_sources += files('lapack.c')

subdir('job')
subdir('steps')
subdir('recipes')
subdir('in_core')
subdir('split')
