foreach name, arguments : {'calibrate': [ulms_calibrate], 'explain': [ulms_command], 'commands': [], 'toolkit': [],
                           'trust': [], 'scripts': [], 'completion': [], 'python': [], 'install': ['MesonInstall']}
  test(name, python, args: [files('test_' + name + '.py'), arguments], depends: product_needs, env: test_env,
       suite: 'tools', timeout: 300)
endforeach
test('commands on the GPU', python, args: files('test_gpu.py'), depends: product_needs, env: test_env,
     suite: ['tools', 'gpu'], timeout: 300)
if have_cuda
  test('package', python, args: [files('test_install.py'), 'Package'], depends: sim_module, env: test_env,
       suite: ['tools', 'heavy'], timeout: 900, priority: 1)
endif
test('wheel', python, args: files('packaging/test_wheel.py'), depends: sim_module, env: test_env,
     suite: ['tools', 'heavy'], timeout: 900, priority: 1)
