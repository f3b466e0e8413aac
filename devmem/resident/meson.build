core_sources += files('copies.c', 'promises.c', 'scrutiny.c', 'tracking.c', 'watch.c')
