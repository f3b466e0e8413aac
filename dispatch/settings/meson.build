core_sources += files('config_file.c', 'reading.c', 'settings.c', 'skip.c', 'table.c')
