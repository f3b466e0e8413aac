resident_script = files('test_resident.py')
foreach part : ['routines', 'staleness', 'policy']
  test('resident ' + part, python, args: [resident_script, part], env: test_env, depends: product_needs,
       suite: ['resident', 'heavy'], timeout: 300)
endforeach

if have_cuda
  foreach part : ['routines', 'staleness']
    test('resident-gpu ' + part, python, args: [resident_script, part, '--gpu'], env: test_env,
         depends: product_needs, suite: ['gpu', 'resident'], timeout: 120)
  endforeach
endif
