failing_new = files('failing_new.cc')

allocation_test = executable(
  'allocation_test',
  ['allocation_test.cc', failing_new],
  dependencies: [test_support, dependency('dl')],
)
test('allocation', allocation_test, env: test_env, depends: test_plugins, timeout: 300)
device_tests += {'allocation': allocation_test}

# Not among the default tests: `ninja -C build soak` builds and runs it.
soak_test = executable(
  'soak_test',
  ['soak_test.cc', failing_new],
  dependencies: [test_support, dependency('dl')],
  build_by_default: false,
)
run_target('soak', command: soak_test, env: test_env, depends: test_plugins)
