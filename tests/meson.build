if get_option('tests').disabled()
  alias_target('product', product_targets)
  subdir_done()
endif

cmocka = dependency('cmocka', required: get_option('tests'))
python = find_program('python3')

subdir('support')
subdir('bench')

# The programs of the suite `sanitized`, which tests/sanitize builds.
sanitized = [sim_module]

alias_target('product', product_targets, sim_module)
product_needs = product_targets + [sim_module]

# Folders whose tests need cmocka check cmocka.found(); the rest also run without it.
subdir('devmem')
subdir('perfdb')
subdir('dispatch')
subdir('devmem/host') # uses the rig of dispatch/level3
subdir('devmem/resident')
subdir('interpose')
subdir('tools')
subdir('programs')

alias_target('sanitized-tests', sanitized)
