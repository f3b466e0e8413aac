# The benchmark; bench.py runs both programs.
bench_shared = static_library('bench-shared', 'case.c', 'data.c', dependencies: [libc_deps, libm])

bench_blas = cc.find_library('openblas', required: false)
if bench_blas.found()
  bench_program = executable('bench-program', 'program.c', link_with: bench_shared,
                             dependencies: [bench_blas, libc_deps, libm])
endif

if have_cuda
  bench_cublas = cc.find_library('cublas', dirs: cuda_libdir, required: false)
  if bench_cublas.found()
    executable('bench-floor', 'floor.c', link_with: bench_shared, build_rpath: cuda_libdir,
               dependencies: [cuda_runtime, bench_cublas, libc_deps, libm])
  endif
endif

# choices.py runs this and bench-program.
executable('bench-planning', 'planning.c', link_with: bench_shared, dependencies: [core_dep, libm])
