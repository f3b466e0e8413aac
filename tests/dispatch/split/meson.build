if cmocka.found()
  program = executable('test_prediction', 'test_prediction.c', dependencies: [cmocka, support_dep])
  sanitized += program
  test('split-prediction', program, env: test_env, suite: ['lapack', 'sanitized'], timeout: 120)
endif

split_tests = files('test_split.py')
heavy_split_tests = ['small_memory', 'faults', 'by_the_model', 'hard_matrices']
foreach name : ['forced', 'crowded_card', 'wide_integers', 'breakdowns', 'wrong_results', 'inner_calls',
                'lost_gpu'] + heavy_split_tests
  test('split-' + name, python, args: [split_tests, name], env: test_env, depends: [libulms, sim_module],
       suite: name in heavy_split_tests ? ['lapack', 'heavy'] : 'lapack', timeout: 300)
endforeach

split_testers = files('test_testers.py')
foreach run : [['dc', 'sim:1'], ['sz', 'sim:3']]
  test('split-netlib-' + run[0], python, args: [split_testers, run], env: test_env,
       depends: [libulms, sim_module], suite: ['lapack', 'heavy'], timeout: 600)
endforeach

if have_cuda
  foreach name : ['forced', 'small_memory', 'breakdowns', 'hard_matrices']
    test('split-gpu-' + name, python, args: [split_tests, name, 'gpu'], env: test_env,
         depends: [libulms, cuda_module], suite: ['gpu', 'lapack'], timeout: 100)
  endforeach
  test('split-gpu-netlib', python, args: [split_testers, 'dz', '0,0'], env: test_env,
       depends: [libulms, cuda_module], suite: ['gpu', 'lapack'], timeout: 100)
endif
