program = executable('test_exceptions', 'test_exceptions.c', link_with: rig, dependencies: support_dep)
sanitized += program
test('exceptions', program, suite: ['level3', 'sanitized'], env: test_env, depends: sim_module, timeout: 120)
if have_cuda
  test('exceptions on 0', program, suite: ['gpu', 'level3'], env: test_env + {'ULMSTEST_DEVICES': '0'},
       depends: [sim_module, cuda_module], timeout: 120)
endif
