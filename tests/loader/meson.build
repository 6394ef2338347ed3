fake_plugin = shared_module(
  'fake_plugin',
  'fake_plugin.cc',
  include_directories: root_include,
  dependencies: dependency('dl'),
)

broken_plugin = shared_module(
  'broken_plugin',
  'broken_plugin.cc',
  include_directories: root_include,
  dependencies: dependency('dl'),
)

# A set-uid process would not follow $ORIGIN to the loader.
searching_host = executable(
  'searching_host',
  'searching_host.c',
  dependencies: loader,
  build_rpath: meson.project_build_root() / 'loader',
)
unloading_host = executable(
  'unloading_host',
  'unloading_host.c',
  include_directories: root_include,
  dependencies: dependency('dl'),
  link_language: 'cpp',
)

# The files that the tests run or load, by the macro that holds each one's path.
loader_test_files = {
  'BROKEN_PLUGIN': broken_plugin,
  'DEVICES_TOOL': devices_tool,
  'EXAMPLE_HOST': example_host,
  'FAKE_PLUGIN': fake_plugin,
  'LOADER_LIBRARY': loader_library,
  'SEARCHING_HOST': searching_host,
  'TENON_TOOL': tenon_tool,
  'UNLOADING_HOST': unloading_host,
}
loader_test_defines = []
loader_test_depends = test_plugins
foreach macro, target : loader_test_files
  loader_test_defines += '-D@0@="@1@"'.format(macro, target.full_path())
  loader_test_depends += target
endforeach

loader_test_sources = files('loader_test.cc', 'scratch.cc')
if plugins.length() > 0
  loader_test_sources += files('conform_test.cc', 'host_test.cc')
endif

loader_test = executable(
  'loader_test',
  loader_test_sources,
  cpp_args: loader_test_defines,
  dependencies: [test_support, json],
)
test('loader', loader_test, env: test_env, depends: loader_test_depends, timeout: 120)
device_tests += {'loader': loader_test}
