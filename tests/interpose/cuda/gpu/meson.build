gpu_deps = [cuda_headers, libc_deps, libm]
foreach name : ['cudart', 'cublas', 'cusparse']
  library = cc.find_library(name, dirs: cuda_libdir, required: false)
  if not library.found()
    subdir_done()
  endif
  gpu_deps += library
endforeach

gpu_programs = []
foreach runtime : ['static', 'shared']
  gpu_programs += custom_target('kernels_' + runtime, input: 'kernels.cu', output: 'kernels_' + runtime,
                                depend_files: 'check.h', build_by_default: true,
                                command: [nvcc_command, nvcc_targets, '-cudart', runtime])
endforeach
foreach name : ['sparse_loop', 'pointers']
  gpu_programs += executable(name, name + '.c', include_directories: root_include, dependencies: gpu_deps,
                             build_rpath: cuda_libdir)
endforeach

foreach check : [['kernels', 'static'], ['kernels', 'shared'], ['pointers'], ['context'],
                 ['workload', 'cusparse'], ['workload', 'cupy'], ['workload', 'torch']]
  test('hooks on a GPU, ' + ' '.join(check), python, args: [files('test_gpu.py'), check],
       depends: [libulms, gpu_programs], env: test_env, suite: ['gpu', 'hooks'], timeout: 200)
endforeach

if get_option('managed_hardware_tests')
  gpu_programs += [
    custom_target('oversubscribe', input: 'oversubscribe.cu', output: 'oversubscribe', depend_files: 'check.h',
                  build_by_default: true, command: [nvcc_command, nvcc_targets]),
    executable('pointers_managed', 'pointers.c', c_args: '-DWITH_MANAGED_MEMORY', build_rpath: cuda_libdir,
               include_directories: root_include, dependencies: gpu_deps),
  ]
  test('managed memory on a GPU', python, args: files('test_managed.py'), depends: [libulms, gpu_programs],
       env: test_env, suite: 'managed-hardware', is_parallel: false, timeout: 1800)
endif
