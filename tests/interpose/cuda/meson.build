if not have_hooks
  subdir_done()
endif

dlsym_plugin = shared_library('dlsym_plugin', 'dlsym_plugin.c', dependencies: libc_deps,
                              c_args: ['-fvisibility=default'], override_options: ['b_sanitize=none'])
dlsym_program = executable('dlsym_program', 'dlsym_program.c', dependencies: libc_deps)
test('dlsym', python, args: [files('test_dlsym.py'), dlsym_program, dlsym_plugin], depends: libulms,
     env: test_env, suite: 'hooks')

if not have_cuda
  subdir_done()
endif

test('driver abi', executable('abi_check', 'abi_check.c', include_directories: root_include,
                              dependencies: cuda_headers), suite: 'hooks')

scenarios = []
foreach name, defines : {'looked_up': [], 'linked': ['-DLINKED']}
  scenarios += executable('scenarios_' + name, 'scenarios.c', 'program.c',
                          c_args: [mock_path_arg, '-DSIM_MODULE_PATH="@0@"'.format(sim_module.full_path()), defines],
                          include_directories: root_include, dependencies: [cuda_headers, libc_deps],
                          link_with: name == 'linked' ? [mock_driver] : [])
endforeach
framework = executable('framework', 'framework.c', 'program.c', c_args: mock_path_arg, link_with: mock_cudnn,
                       include_directories: root_include, dependencies: [cuda_headers, libc_deps])
test('mock driver', python, args: [files('test_mock.py'), scenarios, framework],
     depends: [libulms, sim_module, mock_driver], env: test_env, suite: 'hooks', timeout: 180)

# Another toolkit's nvcc would not match these libraries.
nvcc = find_program(cuda_root / 'bin/nvcc', required: false)
if not nvcc.found() or meson.is_cross_build()
  subdir_done()
endif
nvcc_command = [nvcc, '@INPUT@', '-o', '@OUTPUT@', '-O2', '-I', meson.project_source_root(), '-L', cuda_libdir,
                '-Xlinker', '-rpath=' + cuda_libdir]
nvcc_targets = ['-gencode=arch=compute_75,code=compute_75', '-gencode=arch=compute_90,code=sm_90']

runtime_probes = []
foreach runtime : ['static', 'shared']
  runtime_probes += custom_target('runtime_probe_' + runtime, input: 'runtime_probe.cu',
                                  output: 'runtime_probe_' + runtime, depend_files: '../../support/mock/mock.h',
                                  command: [nvcc_command, mock_path_arg, '-cudart', runtime])
endforeach
test('CUDA runtimes', python,
     args: [files('test_runtimes.py'), mock_driver, cuda_libdir / 'libcudart.so', runtime_probes],
     depends: [libulms, mock_driver], env: test_env, suite: 'hooks')

subdir('gpu')
