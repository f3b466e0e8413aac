if cmocka.found()
  foreach name : ['cost', 'faults']
    program = executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, support_dep])
    sanitized += program
    test('lapack-' + name, program,
         env: test_env + {'ULMS_DEVICES': 'sim:1', 'OPENBLAS_NUM_THREADS': '1'}, depends: sim_module,
         suite: ['lapack', 'sanitized'], timeout: 300)
  endforeach
endif

lapack_programs = files('test_programs.py')
lapack_testers = files('test_netlib.py')

bare_lapack = shared_library('bare_lapack', 'bare_lapack.c', override_options: ['b_sanitize=none'])

foreach name : ['solved', 'composed', 'packed', 'pivoted', 'padded', 'declined', 'signs', 'skipped', 'wheels', 'wide_integers',
                'small', 'too_large', 'absent_library', 'unknown_width', 'traced']
  test('lapack-' + name, python, args: [lapack_programs, name], env: test_env,
       depends: [libulms, sim_module, bare_lapack], suite: 'lapack', timeout: 300)
endforeach
foreach name : ['wrong_results', 'hard_matrices', 'digits', 'recovery', 'nested_time', 'mkl']
  test('lapack-' + name, python, args: [lapack_programs, name], env: test_env, depends: [libulms, sim_module],
       suite: ['lapack', 'heavy'], timeout: 300)
endforeach
foreach type : ['s', 'd', 'c', 'z']
  test('lapack-netlib-' + type, python, args: [lapack_testers, type], env: test_env,
       depends: [libulms, sim_module], suite: ['lapack', 'heavy'], timeout: 600)
endforeach

if have_cuda
  foreach name : ['solved', 'composed', 'packed', 'pivoted', 'padded', 'declined', 'hard_matrices', 'digits', 'signs', 'precision',
                  'wheels']
    test('lapack-gpu-' + name, python, args: [lapack_programs, name, 'gpu'], env: test_env,
         depends: [libulms, cuda_module], suite: ['gpu', 'lapack'], timeout: 400)
  endforeach
  test('lapack-gpu-netlib', python, args: [lapack_testers, 'dz', 'gpu'], env: test_env,
       depends: [libulms, cuda_module], suite: ['gpu', 'lapack'], timeout: 400)
endif
