foreach weight, programs : {
  'light': ['wheels', 'scikit_learn', 'multiprocessing', 'threadpoolctl', 'fortran'],
  'heavy': ['debian_python', 'r', 'octave', 'dace', 'hpl_on_two_ranks'],
}
  foreach program : programs
    test(program, python, args: [files('test_programs.py'), program], depends: product_needs, env: test_env,
         suite: ['programs', weight], timeout: 600)
  endforeach
endforeach
