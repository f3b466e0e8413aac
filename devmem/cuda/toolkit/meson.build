# Finds CUDA. Sets have_cuda and cuda_toolkits, and for the first of those cuda_root, cuda_libdir, cuda_headers and
# cuda_runtime (static).
portable = get_option('portable_toolkits').length() > 0
toolkit_folders = portable ? get_option('portable_toolkits') : [get_option('toolkit')]
cuda_toolkits = []
foreach folder : get_option('cuda').disabled() ? [] : toolkit_folders
  search = run_command('bash', files('find.sh'), portable ? ['--portable'] : [], folder, check: false)
  if search.returncode() != 0 and (get_option('cuda').enabled() or folder != '')
    error(search.stderr())
  elif search.returncode() != 0
    warning(search.stderr() + 'This build will leave every call on the CPU.')
    break
  endif
  found = search.stdout().strip().split('\n')
  includes = []
  foreach line : range(4, found.length())
    includes += '-isystem' + found[line]
  endforeach
  headers = declare_dependency(compile_args: includes)
  runtime = declare_dependency(
    dependencies: [headers, cc.find_library('cudart_static', dirs: found[3]), cc.find_library('rt')])
  cuda_toolkits += {'root': found[0], 'major': found[1].split('.')[0], 'libdir': found[2], 'headers': headers,
                    'runtime': runtime}
  summary('CUDA ' + found[1], found[0])
endforeach

have_cuda = cuda_toolkits.length() > 0
if have_cuda
  cuda_root = cuda_toolkits[0]['root']
  cuda_libdir = cuda_toolkits[0]['libdir']
  cuda_headers = cuda_toolkits[0]['headers']
  cuda_runtime = cuda_toolkits[0]['runtime']
else
  summary('CUDA', 'none: the GPU back end is not built')
endif
