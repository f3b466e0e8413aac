project('ulms', 'c', version: '0.2.0', license: 'MIT', meson_version: '>=1.0.1',
        default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'b_ndebug=false'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DULMS_VERSION="@0@"'.format(meson.project_version()), '-fvisibility=hidden',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
                             '-Wformat=2', '-Wundef', '-Wconversion', '-Wno-sign-conversion',
                             '-fno-math-errno'),
  language: 'c')

root_include = include_directories('.')
libc_deps = [dependency('threads'), cc.find_library('dl', required: false)]
libm = cc.find_library('m')

# A wheel holds the installed tree inside its Python package, and can hold no links.
wheel = get_option('wheel')
if wheel
  wheel_python = import('python').find_installation(pure: false)
  bin_dir = wheel_python.get_install_dir() / 'ulms/bin'
  lib_dir = wheel_python.get_install_dir() / 'ulms/lib'
  library_version = {}
else
  bin_dir = get_option('bindir')
  lib_dir = get_option('libdir')
  library_version = {'version': meson.project_version()}
endif

# Back ends are opened from this folder beside libulms.so, so an installed tree can be moved.
module_dir = lib_dir / 'ulms'
add_project_arguments('-DULMS_MODULES_FROM_BIN="../@0@"'.format(wheel ? 'lib/ulms' : module_dir), language: 'c')

# Each folder adds to these lists.
core_sources = []
interpose_sources = []
cuda_sources = []

subdir('devmem')
subdir('perfdb')
subdir('dispatch')

core = static_library('ulms-core', core_sources, include_directories: root_include, pic: true,
                      dependencies: libc_deps)
core_dep = declare_dependency(link_with: core, include_directories: root_include, dependencies: libc_deps)

subdir('microbench')
subdir('interpose')

libulms = shared_library('ulms', interpose_sources, dependencies: core_dep, kwargs: library_version,
                         link_args: ['-Wl,-z,nodelete'], install: true, install_dir: lib_dir)

subdir('tools')
subdir('tests')
