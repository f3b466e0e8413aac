if cmocka.found()
  foreach name, arguments : {'learning': [], 'share': []}
    program = executable('test_' + name, 'test_' + name + '.c', dependencies: [microbench_dep, cmocka])
    sanitized += program
    test(name, program, args: arguments, suite: ['route', 'sanitized'], timeout: 120,
         env: test_env)
  endforeach
endif

if bench_blas.found()
  test('runs', python, args: [files('test_runs.py'), bench_program], depends: [libulms, sim_module],
       suite: 'route', env: test_env)
endif
