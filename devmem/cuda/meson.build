subdir('toolkit')
subdir('lapack')
subdir('sparse')
subdir('vector')

cuda_modules = []
foreach toolkit : cuda_toolkits
  cuda_modules += shared_module(
    'ulms-cuda' + (portable ? toolkit['major'] : ''),
    cuda_sources, files('blas.c', 'emulation.c', 'libraries.c', 'properties.c', 'runtime.c', 'slot.c'),
    files('../backend/needs.c'),
    c_args: ['-DULMS_TOOLKIT_LIBDIR="@0@"'.format(toolkit['libdir']), '-DULMS_IN_WHEEL=@0@'.format(wheel)],
    # The runtime inside stays private: the program's own calls must never bind to it.
    link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-z,defs'],
    include_directories: root_include, dependencies: [toolkit['runtime'], libc_deps, libm],
    install: true, install_dir: module_dir)
endforeach
if have_cuda
  cuda_module = cuda_modules[0]
endif
