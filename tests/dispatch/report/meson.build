reporter = executable('reporter', 'reporter.c', dependencies: core_dep)
test('report', python, args: files('test_report.py'), depends: reporter, env: test_env, suite: 'report',
     timeout: 300)
