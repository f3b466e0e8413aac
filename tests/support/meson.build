subdir('sim')
if have_hooks and have_cuda
  subdir('mock')
endif

support = static_library('test-support', 'problem.c', 'reference.c', 'simulator.c', pic: true,
                         c_args: ['-DSIM_MODULE_PATH="@0@"'.format(sim_module.full_path())]
                                 + cc.get_supported_arguments('-fcx-limited-range'),
                         dependencies: [core_dep, libm])
support_dep = declare_dependency(link_with: support, dependencies: [core_dep, libm])

# What an OpenMP build of OpenBLAS looks like from outside.
openmp_openblas = shared_library('openblas-openmp', 'openmp_stand_in.c', c_args: '-DUSER',
                                 link_with: shared_library('gomp-stand-in', 'openmp_stand_in.c'))

# For a test's `env`: it finds harness.py, and none of the user's own settings or profiles.
test_env = {
  'PYTHONPATH': meson.current_source_dir(),
  'PYTHONDONTWRITEBYTECODE': '1',
  'ULMSTEST_BUILD': meson.project_build_root(),
  'XDG_CONFIG_HOME': meson.current_build_dir(),
  'XDG_CACHE_HOME': meson.current_build_dir(),
  'XDG_DATA_HOME': meson.current_build_dir(),
}

fuzzer = find_program('fuzz.sh')
