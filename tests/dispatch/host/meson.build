program = executable('test_strided_copy', 'test_strided_copy.c', link_with: rig, dependencies: support_dep)
sanitized += program
test('strided copy', program, suite: ['host', 'sanitized'], env: test_env, timeout: 180)
test('copying', python, args: files('test_copying.py'), suite: ['host', 'heavy'], env: test_env,
     depends: product_needs, timeout: 180)
