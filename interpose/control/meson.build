routine_names = files('routine_names.c')
interpose_sources += files('control.c') + routine_names

install_headers('ulms.h')
