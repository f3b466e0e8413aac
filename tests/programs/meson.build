foreach weight, programs : {
  'light': ['wheels', 'scikit_learn', 'multiprocessing', 'threadpoolctl', 'fortran'],
  'heavy': ['debian_python', 'r', 'octave', 'dace', 'hpl_on_two_ranks'],
}
  foreach program : programs
    test(program, python, args: [files('test_programs.py'), program], depends: product_needs, env: test_env,
         suite: ['programs', weight], timeout: 600)
  endforeach
endforeach

foreach case : ['mopac', 'dftb', 'xtb', 'espresso', 'scalapack', 'arpack', 'csdp', 'gemma', 'benchmark']
  test('third_party_' + case, python, args: [files('test_third_party.py'), case], depends: product_needs,
       env: test_env, suite: ['programs', 'heavy'], timeout: 300)
endforeach

test('measure_all', python, args: files('test_measure_all.py'), env: test_env, suite: ['programs', 'heavy'],
     depends: product_needs + (bench_blas.found() ? [bench_program] : []), timeout: 300)
