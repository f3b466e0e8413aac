# A locale with a decimal comma, where its source is installed.
german = meson.current_build_dir() / 'de_DE'
localedef = find_program('localedef', required: false)
if localedef.found() and not import('fs').is_dir(german)
  run_command(localedef, '-i', 'de_DE', '-f', 'ISO-8859-1', german, check: false)
endif

if cmocka.found()
  foreach name, arguments : {'profile': files('profile-v1.txt'), 'times': [], 'emulation': []}
    program = executable('test_' + name, 'test_' + name + '.c', dependencies: [microbench_dep, cmocka])
    sanitized += program
    test(name, program, args: arguments, suite: ['perfdb', 'sanitized', 'serial'], timeout: 120,
         env: test_env + {'LOCPATH': meson.current_build_dir()})
  endforeach
endif

test('fuzz profile', fuzzer, args: files('fuzz_profile.c', 'profile-v1.txt'), suite: ['perfdb', 'fuzz', 'heavy'],
     timeout: 600)
