# Finds CUDA. Sets have_cuda and cuda_toolkits, and for the first of those cuda_root, cuda_libdir, cuda_headers and
# cuda_runtime (static).
toolkit_advice = '''ULMS needs CUDA 12 or 13 to use a GPU. Any one of these provides it:
  NVIDIA's installer:  https://developer.nvidia.com/cuda-downloads
  conda:               conda install -c conda-forge cuda-cudart-static cuda-crt cuda-libraries-dev
  pip:                 pip install 'cuda-toolkit[cudart,crt,cccl,cublas,cusolver,cusparse]'
Then configure again (meson setup --wipe), with -Dtoolkit=FOLDER if it is in an unusual place.'''

portable = get_option('portable_toolkits').length() > 0
toolkit_folders = portable ? get_option('portable_toolkits') : [get_option('toolkit')]
cuda_toolkits = []
foreach folder : get_option('cuda').disabled() ? [] : toolkit_folders
  search = run_command('bash', files('find.sh'), portable ? ['--portable'] : [], folder, check: false)
  if search.returncode() != 0 and (get_option('cuda').enabled() or folder != '')
    error(search.stderr() + toolkit_advice)
  elif search.returncode() != 0
    warning(search.stderr() + toolkit_advice + '\nThis build will leave every call on the CPU.')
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
