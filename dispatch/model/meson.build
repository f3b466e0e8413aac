core_sources += files('cgroup.c', 'describe.c', 'memory.c', 'share.c')
