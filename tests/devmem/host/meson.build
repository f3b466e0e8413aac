program = executable('test_strided_copy', 'test_strided_copy.c', link_with: rig, dependencies: support_dep)
sanitized += program
test('strided copy', program, suite: ['host', 'sanitized'], env: test_env, timeout: 180)
test('copying', python, args: files('test_copying.py'), suite: ['host', 'heavy'], env: test_env,
     depends: product_needs, timeout: 180)

host_blas = cc.find_library('openblas', required: false)
if host_blas.found() and get_option('b_sanitize') == 'none'
  allocating = []
  foreach name, flags : {'plain': [], 'address': ['-fsanitize=address'], 'thread': ['-fsanitize=thread']}
    if cc.has_multi_link_arguments(flags)
      allocating += executable('allocating-' + name, 'allocating.c', c_args: ['-fno-builtin', flags], link_args: flags,
                               dependencies: [host_blas, libc_deps, libm])
    endif
  endforeach
  refusing = executable('refusing', 'refusing.c')
  test('large blocks', python, args: files('test_large_blocks.py'), suite: ['host', 'heavy'], env: test_env,
       depends: product_needs + allocating + refusing, timeout: 180)
endif
