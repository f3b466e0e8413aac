if cmocka.found()
  foreach name, sources : {'numa': [], 'policy': [], 'slot': files('../../devmem/cuda/slot.c')}
    program = executable('test_' + name, 'test_' + name + '.c', sources, dependencies: [microbench_dep, cmocka])
    sanitized += program
    test(name, program, suite: ['devmem', 'sanitized'], timeout: 120,
         env: test_env)
  endforeach
endif

# The values are the BLAS, its integer and the compiler's flags.
callers = []
foreach name, build : {'plain': ['openblas', 'int', []],
                       'wide': ['openblas64', 'int64_t', []],
                       'thread': ['openblas', 'int', ['-fsanitize=thread']],
                       'wide-thread': ['openblas64', 'int64_t', ['-fsanitize=thread']]}
  blas = cc.find_library(build[0], required: false)
  if blas.found() and get_option('b_sanitize') == 'none' and cc.has_multi_link_arguments(build[2])
    callers += executable('caller-' + name, 'caller.c', c_args: ['-DINTEGER=' + build[1], build[2]],
                          link_args: build[2], dependencies: [blas, libc_deps])
  endif
endforeach
test('neighbours', python, args: files('test_neighbours.py'), suite: 'devmem', env: test_env,
     depends: product_needs + callers, timeout: 120)
test('cards', python, args: files('test_cards.py'), suite: 'devmem', env: test_env, depends: product_needs)
if have_cuda
  opener = executable('open-libraries', 'open_libraries.c', include_directories: root_include, dependencies: libc_deps)
  test('libraries', python, suite: 'devmem', env: test_env, depends: [opener, cuda_module],
       args: [files('test_libraries.py'), opener.full_path(), cuda_module.full_path(), cuda_toolkits[0]['major']])
endif

mixing_blas = cc.find_library('openblas', required: false)
openmp = dependency('openmp', required: false)
if mixing_blas.found() and openmp.found() and get_option('b_sanitize') == 'none'
  mixing = [executable('mixing', 'mixing.c', dependencies: [mixing_blas, libc_deps]),
            shared_library('openmp_blas', 'openmp_blas.c', dependencies: openmp)]
  test('loan', python, args: files('test_loan.py'), suite: 'devmem', env: test_env, depends: product_needs + mixing,
       is_parallel: false, timeout: 180)
endif
