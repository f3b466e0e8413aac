microbench_sources = []
# Further suites: each NAME here is a `const struct suite NAME_suite`.
microbench_suites = []

subdir('timing')
subdir('links')
subdir('level3')
subdir('emulation')
subdir('lapack')
subdir('sparse')

suite_list = ''
foreach name : microbench_suites
  suite_list += 'SUITE(@0@)'.format(name)
endforeach

microbench = static_library('ulms-microbench', microbench_sources, c_args: '-DMICROBENCH_SUITES=' + suite_list,
                            dependencies: [core_dep, libm])
microbench_dep = declare_dependency(link_with: microbench, dependencies: [core_dep, libm])
