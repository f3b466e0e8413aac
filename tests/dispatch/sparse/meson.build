sparse_needs = [libulms, sim_module]
foreach name : ['mkl', 'torch']
  script = files('test_@0@.py'.format(name))
  test('sparse-' + name, python, args: script, env: test_env, depends: sparse_needs, suite: 'sparse',
       timeout: 300)
  if have_cuda
    test('sparse-@0@-gpu'.format(name), python, args: [script, '--gpu'], env: test_env,
         depends: [libulms, cuda_module], suite: ['gpu', 'sparse'], timeout: 300)
  endif
endforeach

if cmocka.found()
  test('sparse-cost', executable('test-sparse-cost', 'test_cost.c', dependencies: [core_dep, cmocka]),
       suite: 'sparse')
endif
test('sparse-calibrate', python, args: [files('test_calibrate.py'), ulms_calibrate], env: test_env,
     depends: sim_module, suite: 'sparse', timeout: 120)
