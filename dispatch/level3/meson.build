core_sources += files('batch_job.c', 'batched.c', 'finish.c', 'head_start.c', 'launch.c', 'level3.c',
                      'merge.c', 'offload.c', 'operands.c', 'plan_cache.c', 'warm_up.c')

subdir('plan')
