core_sources += files('config_file.c', 'reading.c', 'settings.c', 'table.c')
