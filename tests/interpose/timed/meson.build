slow_lapack = shared_library('slow-lapack', 'slow_lapack.c')
timed_caller = executable('timed-caller', 'caller.c', link_with: slow_lapack, dependencies: libm, export_dynamic: true)
test('timed routines', python, args: files('test_timed.py'), depends: product_needs + [timed_caller], env: test_env,
     suite: 'report', timeout: 300)
