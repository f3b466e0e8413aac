reporter = executable('reporter', 'reporter.c', dependencies: core_dep)
test('report', python, args: files('test_report.py'), depends: reporter, env: test_env, suite: 'report',
     timeout: 300)

sleeper = executable('sleeper', 'sleeper.c', dependencies: core_dep)
test('prediction', python, args: files('test_prediction.py'), depends: [sleeper, product_needs], env: test_env, suite: 'report',
     timeout: 120)
test('profiled calls', python, args: files('test_profiled_calls.py'), depends: product_needs, env: test_env,
     suite: 'report', timeout: 120)
test('predicted ranks', python, args: files('test_predicted_ranks.py'), depends: product_needs, env: test_env,
     suite: ['scalapack', 'heavy'], timeout: 120, is_parallel: false)

if cmocka.found()
  program = executable('test_timeline', 'test_timeline.c', dependencies: [core_dep, cmocka])
  sanitized += program
  test('timeline', program, suite: ['report', 'sanitized'])
endif
