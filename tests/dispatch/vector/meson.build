vector_script = files('test_vector.py')

# The simulated device is told of the program's allocations directly, so the shim is linked in.
vector_on_sim = executable('vector-on-sim', 'client.c', 'memory_sim.c', export_dynamic: true,
                           objects: libulms.extract_all_objects(recursive: false), dependencies: support_dep)
sanitized += vector_on_sim
test('vector', python, args: [vector_script, vector_on_sim], env: test_env,
     depends: sim_module, suite: ['vector', 'sanitized'], timeout: 120)

if have_cuda
  vector_on_gpu = executable('vector-on-gpu', 'client.c', 'memory_cuda.c', include_directories: root_include,
                             dependencies: [cuda_runtime, libc_deps, libm])
  test('vector-gpu', python, args: [vector_script, vector_on_gpu, '--gpu'], env: test_env,
       depends: [libulms, cuda_module], suite: ['gpu', 'vector'], timeout: 120)
endif
