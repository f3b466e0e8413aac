reporter = executable('reporter', 'reporter.c', dependencies: core_dep)
test('report', python, args: files('test_report.py'), depends: reporter, env: test_env, suite: 'report',
     timeout: 300)

if cmocka.found()
  program = executable('test_timeline', 'test_timeline.c', dependencies: [core_dep, cmocka])
  sanitized += program
  test('timeline', program, suite: ['report', 'sanitized'])
endif
