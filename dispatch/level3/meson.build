core_sources += files('choice.c', 'finish.c', 'head_start.c', 'level3.c', 'offload.c', 'operands.c',
                      'warm_up.c')

subdir('plan')
