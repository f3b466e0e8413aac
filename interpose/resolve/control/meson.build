interpose_sources += files('control.c')

install_headers('ulms.h')
