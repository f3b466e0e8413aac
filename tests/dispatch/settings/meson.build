test('config', python, args: files('test_config.py'), depends: product_needs, env: test_env, suite: 'settings',
     timeout: 300)

test('fuzz settings', fuzzer, args: files('fuzz_settings.c', 'every-setting.conf'),
     suite: ['settings', 'fuzz', 'heavy'], timeout: 600)
# Compiled here too, so that warnings and clang-tidy see it.
static_library('fuzz-settings', 'fuzz_settings.c', dependencies: core_dep)
