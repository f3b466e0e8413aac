scalapack_testers = files('test_testers.py')
weak_caller = executable('weak-caller', 'weak_caller.c', pie: true, override_options: ['b_sanitize=none'])

# Each keeps several ranks busy, and ranks that wait for a core wait long.
foreach name : ['Layouts', 'Disagreement', 'Trouble', 'Hosts']
  test('scalapack-' + name.to_lower(), python, args: [files('test_ranks.py'), name], env: test_env,
       depends: [libulms, sim_module, weak_caller], suite: ['scalapack', 'heavy'], timeout: 400,
       is_parallel: false)
endforeach
foreach way : [['sdcz'], ['d', 'mpich'], ['z', 'hosts']]
  test('scalapack-testers-' + '-'.join(way), python, args: [scalapack_testers, way], env: test_env,
       depends: [libulms, sim_module], suite: ['scalapack', 'heavy'], timeout: 600, is_parallel: false)
endforeach
foreach name : ['espresso', 'cp2k']
  test('scalapack-' + name, python, args: [files('test_programs.py'), name], env: test_env,
       depends: [libulms, sim_module], suite: ['scalapack', 'heavy'], timeout: 400, is_parallel: false)
endforeach

if have_cuda
  test('scalapack-gpu-testers', python, args: [scalapack_testers, 'd', 'gpu'], env: test_env,
       depends: [libulms, cuda_module], suite: ['gpu', 'scalapack'], timeout: 300, is_parallel: false)
endif
