elements_test = executable(
  'elements_test',
  files(
    'accuracy_test.cc',
    'apply.cc',
    'codec_test.cc',
    'graph_test.cc',
    'ops_test.cc',
    'soft_float_test.cc',
    'underflow_test.cc',
  ),
  dependencies: [core, test_support],
)
test('elements', elements_test, env: test_env, depends: test_plugins, timeout: 300)
device_tests += {'elements': elements_test}
