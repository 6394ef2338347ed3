runtime_test_sources = files(
  'careless_host_test.cc',
  'client_test.cc',
  'collectives_test.cc',
  'executable_test.cc',
  'external_test.cc',
  'mistakes_test.cc',
  'other_hosts_test.cc',
)
if 'cpu' in plugins
  runtime_test_sources += files('../../plugins/cpu/thread_pool.cc', 'thread_pool_test.cc')
endif

runtime_test = executable(
  'runtime_test',
  runtime_test_sources,
  cpp_args: '-DSAVED_FORMAT_1="@0@"'.format(meson.current_source_dir() / 'saved' / 'format1.bin'),
  dependencies: [test_support, absl, os],
)
test('runtime', runtime_test, env: test_env, depends: test_plugins, timeout: 300)
device_tests += {'runtime': runtime_test}
