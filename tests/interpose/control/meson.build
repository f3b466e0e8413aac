test('control', python, args: files('test_control.py'), depends: product_needs, env: test_env, suite: 'report',
     timeout: 300)
