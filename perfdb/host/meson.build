core_sources += files('cgroup.c', 'cpu.c', 'memory.c')
