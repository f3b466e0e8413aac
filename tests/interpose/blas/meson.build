subdir('fixtures')

shim_depends = product_needs + shim_fixtures + (bench_blas.found() ? [bench_program] : [])

# name: script, arguments. Netlib's arguments are the devices, the tile and the matrix sizes,
# which default to the installed ones.
simulated_tests = {
  'binary': ['binary', []],
  'entry': ['entry', []],
  'loader': ['loader', []],
  'callers': ['callers', []],
  'programs': ['programs', []],
  'gemmt': ['gemmt', []],
  'bench': ['bench', []],
  'netlib-forwarded': ['netlib', []],
  'netlib-1-device': ['netlib', ['sim:1', '4']],
  'netlib-3-devices': ['netlib', ['sim:3', '2', '1', '4', '7']],
}
gpu_tests = {
  'emulation-gpu': ['emulation', []],
  'callers-gpu': ['callers', []],
  'programs-gpu': ['programs', []],
  'gemmt-gpu': ['gemmt', []],
  'netlib-gpu': ['netlib', ['0', '5', '1', '3', '9']],
  'netlib-gpu-twice': ['netlib', ['0,0', '4', '2', '9']],
}

if python.found()
  foreach name, row : simulated_tests
    test('shim-' + name, python, args: [files('test_@0@.py'.format(row[0])), row[1]], env: test_env,
         depends: shim_depends, suite: 'blas', timeout: 600)
  endforeach
  test('shim-emulation', python, args: files('test_emulation.py'), env: test_env, depends: shim_depends,
       suite: ['blas', 'heavy'], timeout: 300)
  foreach name, row : have_cuda ? gpu_tests : {}
    test('shim-' + name, python, args: [files('test_@0@.py'.format(row[0])), row[1]],
         env: test_env + {'ULMSTEST_GPU': '1'}, depends: shim_depends + [cuda_module],
         suite: ['blas', 'gpu'], timeout: 600)
  endforeach
endif
