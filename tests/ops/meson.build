ops_test = executable(
  'ops_test',
  files('examples_test.cc', 'legalize_test.cc', 'narrow_products_test.cc', 'programs_test.cc', 'reference_test.cc'),
  dependencies: test_support,
)
test('ops', ops_test, env: test_env, depends: test_plugins, timeout: 300)
device_tests += {'ops': ops_test}
