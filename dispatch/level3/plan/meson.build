core_sources += files('layouts.c', 'order.c', 'plan.c', 'schedule.c', 'store.c', 'tiling.c')
