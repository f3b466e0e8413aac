rig = static_library('test-rig', 'cases.c', 'rig.c', dependencies: support_dep)

# The values are the ULMS_DEVICES with which a program also runs on a real GPU.
core_tests = {
  'simulator': [],
  'plan': [],
  'move': ['0'],
  'properties': ['0', '0,0'],
  'layouts': ['0,0'],
  'traffic': [],
  'operands': ['0'],
  'placement': ['0'],
  'lifecycle': ['0'],
  'exits': ['0'],
  'hybrid': [],
  'faults': [],
  'soak': [],
  'batch': ['0,0'],
  'callers': ['0'],
}
core_programs = {}
foreach name, real_devices : core_tests
  program = executable('test_' + name, 'test_@0@.c'.format(name), link_with: rig, dependencies: support_dep)
  core_programs += {name: program}
  sanitized += program
  test(name, program, suite: ['level3', 'sanitized'] + (name == 'plan' ? ['serial'] : []), env: test_env,
       depends: sim_module, timeout: 600, priority: name == 'faults' ? 1 : 0)
  foreach devices : have_cuda ? real_devices : []
    test('@0@ on @1@'.format(name, devices), program, suite: ['gpu', 'level3'],
         env: test_env + {'ULMSTEST_DEVICES': devices}, depends: [sim_module, cuda_module], timeout: 300)
  endforeach
endforeach
if have_cuda
  checker = find_program('compute-sanitizer', dirs: cuda_root / 'bin', required: false)
  if checker.found()
    test('device memory', python, suite: ['gpu', 'level3'], env: test_env, timeout: 300,
         args: [files('test_device_memory.py'), checker.full_path(), core_programs['properties']],
         depends: cuda_module)
  endif
endif

batch_script = files('test_batch_symbols.py')
test('batch-symbols', python, args: batch_script, env: test_env, depends: [libulms, sim_module],
     suite: ['heavy', 'level3'], timeout: 300)
if have_cuda
  test('batch-symbols-gpu', python, args: [batch_script, '--gpu'], env: test_env, depends: [libulms, cuda_module],
       suite: ['gpu', 'level3'], timeout: 300)
endif
