if cmocka.found()
  foreach name, arguments : {'numa': [], 'policy': []}
    program = executable('test_' + name, 'test_' + name + '.c', dependencies: [microbench_dep, cmocka])
    sanitized += program
    test(name, program, args: arguments, suite: ['devmem', 'sanitized'], timeout: 120,
         env: test_env)
  endforeach
endif
