subdir('options')
subdir('calibrate')
subdir('explain')

# Installed files find each other by relative paths, so the tree can be moved.
relative_path = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']
prefix = get_option('prefix')
libdir = prefix / lib_dir
libraries_from_bin = run_command(relative_path, prefix / bin_dir, libdir, check: true)
prefix_from_pc = run_command(relative_path, libdir / 'pkgconfig', prefix, check: true)

ulms_command = executable(
  'ulms', explain_sources, options_sources, routine_names,
  files('cli/ask.c', 'cli/bench.c', 'cli/binary.c', 'cli/config.c', 'cli/doctor.c', 'cli/kernel.c',
        'cli/launch.c', 'cli/main.c', 'cli/reach.c', 'cli/run.c', 'cli/supervise.c', 'cli/trial.c'),
  c_args: '-DLIBRARIES_FROM_BIN="@0@"'.format(libraries_from_bin.stdout().strip()),
  dependencies: [core_dep, libm], install: true, install_dir: bin_dir)

# Everything but the tests; the simulated device comes along for machines without a GPU.
product_targets = [libulms, ulms_command, ulms_calibrate, cuda_modules]

# The commands lie side by side in a build tree too.
product_targets += custom_target(input: ulms_calibrate, output: 'ulms-calibrate', build_by_default: true,
                                 command: ['ln', '--symbolic', '--force', '--relative', '@INPUT@', '@OUTPUT@'])

# What the command hands to Julia and to Python.
foreach script : ['julia/ulms.jl', 'python/register_kernel.py']
  product_targets += import('fs').copyfile(script, install: true, install_dir: module_dir, install_tag: 'runtime')
endforeach

if wheel
  subdir('python')
  subdir_done()
endif

system_blas = disabler()
foreach library : ['-lopenblas', '-l:libopenblas.so.0', '-lblas', '-l:libblas.so.3']
  if cc.has_function('dgemm_', dependencies: declare_dependency(link_args: library))
    system_blas = declare_dependency(link_args: library)
    break
  endif
endforeach
if not system_blas.found()
  warning('No BLAS to link the sample program to, which `ulms bench` and `ulms doctor` run: install OpenBLAS.')
endif
ulms_sample = executable('ulms-sample', 'sample.c', dependencies: [system_blas, libc_deps], install: true,
                         install_dir: module_dir)
product_targets += system_blas.found() ? [ulms_sample] : []

configure_file(input: 'packaging/ulms.pc.in', output: 'ulms.pc', install_dir: get_option('libdir') / 'pkgconfig',
               configuration: {'PREFIX_FROM_HERE': prefix_from_pc.stdout().strip(),
                               'INCLUDEDIR': get_option('includedir'), 'VERSION': meson.project_version()})
module_paths = {'PREFIX': prefix, 'VERSION': meson.project_version()}
foreach folder : ['bindir', 'libdir', 'mandir']
  module_paths += {folder.to_upper(): get_option(folder)}
endforeach
configure_file(input: 'packaging/modulefile.in', output: 'modulefile', configuration: module_paths,
               install_dir: get_option('datadir') / 'ulms')
install_data('packaging/ulms.bash', 'packaging/ulms.bash', rename: ['ulms', 'ulms-calibrate'],
             install_dir: get_option('datadir') / 'bash-completion/completions')
install_man('man/ulms.1', 'man/ulms-calibrate.1')
