core_sources += files('apply.c', 'fields.c', 'parse.c', 'print.c', 'profile.c', 'store.c')
