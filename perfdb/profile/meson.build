core_sources += files('apply.c', 'fields.c', 'file.c', 'number.c', 'parse.c', 'print.c', 'profile.c',
                      'store.c')
