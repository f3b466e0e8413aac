core_sources += files('batch.c', 'batch_order.c', 'batch_plan.c',
                      'layouts.c', 'order.c', 'plan.c', 'schedule.c', 'store.c', 'tiling.c')
