sim_sources = files('control.c', 'kernels.c', 'memory.c', 'openblas.c', 'report.c', 'streams.c', 'table.c')
subdir('lapack')
subdir('sparse')
subdir('vector')

# The core gives it only the functions that describe a call.
sim_module = shared_module('ulms-sim', sim_sources, dependencies: [core_dep, libm], link_args: ['-Wl,-z,nodelete'])
