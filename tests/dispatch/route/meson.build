if cmocka.found()
  world = static_library('test-world', 'world.c', dependencies: core_dep)
  foreach name : ['learning', 'rehearsal', 'scenarios', 'share', 'sightings']
    program = executable('test_' + name, 'test_' + name + '.c', link_with: world, link_depends: openmp_openblas,
                         c_args: '-DOPENMP_OPENBLAS="@0@"'.format(openmp_openblas.full_path()),
                         dependencies: [microbench_dep, cmocka])
    sanitized += program
    test(name, program, suite: ['route', 'sanitized', 'serial'], timeout: 120,
         env: test_env)
  endforeach
endif

if bench_blas.found()
  test('runs', python, args: [files('test_runs.py'), bench_program], depends: [libulms, sim_module],
       suite: 'route', env: test_env)
endif

test('early start', python, args: files('test_early_start.py'), suite: 'route', env: test_env,
     depends: product_needs, timeout: 180)
