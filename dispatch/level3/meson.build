core_sources += files('finish.c', 'head_start.c', 'level3.c', 'offload.c', 'operands.c',
                      'plan_cache.c', 'warm_up.c')

subdir('plan')
