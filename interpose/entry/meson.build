interpose_sources += files('arguments.c', 'spelling.c', 'entry_@0@.S'.format(host_machine.cpu_family()))
