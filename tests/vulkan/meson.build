# These need lavapipe, which ./dev installs. It leaves the suite out where it cannot.
on_lavapipe = find_program('on-lavapipe')
vulkan_shim = shared_library('vulkan', 'shim.cc', soversion: '1', dependencies: dependency('dl'))
vulkan_env = {
  'TENON_CACHE_DIR': 'off',
  'TENON_PLUGIN_PATH': meson.project_build_root() / 'plugins' / 'vulkan',
  'TENON_VERIFY': '1',
  'XDG_DATA_DIRS': meson.current_build_dir(),
  'XDG_DATA_HOME': meson.current_build_dir(),
}

vulkan_test = executable(
  'vulkan_test',
  files('../loader/scratch.cc', 'vulkan_test.cc'),
  cpp_args: [
    '-DFAKE_PLUGIN="@0@"'.format(fake_plugin.full_path()),
    '-DTENON_TOOL="@0@"'.format(tenon_tool.full_path()),
    '-DVULKAN_PLUGIN="@0@"'.format(vulkan_plugin.full_path()),
    '-DVULKAN_SHIM="@0@"'.format(vulkan_shim.full_path()),
  ],
  dependencies: [test_support, dependency('dl')],
)
test(
  'vulkan',
  on_lavapipe,
  args: ['--validate', vulkan_test],
  env: vulkan_env,
  depends: [vulkan_plugin, vulkan_shim, tenon_tool],
  suite: 'vulkan',
  timeout: 300,
)

# The name of each GPU that lavapipe stands for, its variables, and the tests that it changes.
# The test of allocations would step through each of the driver's, which takes hours.
vulkan_gpus = {
  'lavapipe': [{}, ['elements', 'loader', 'ops', 'runtime']],
  'lavapipe without f64': [{'TENON_VULKAN_WITHOUT': 'f64,atomic64,division'}, ['elements', 'ops']],
  'four discrete lavapipes': [{'TENON_SHIM_PLAYS': 'four discrete'}, ['runtime']],
}
# In software f64, lavapipe takes ten seconds or more to compile each of these.
slow_without_f64 = '*AccurateInF64*:*SpecialFunctions*:*ComplexFunctions*:*Transforms*:*Factor*'
foreach gpu, settings : vulkan_gpus
  left_out = 'TENON_VULKAN_WITHOUT' in settings[0] ? slow_without_f64 : ''
  foreach name : settings[1]
    test(
      f'@name@ on @gpu@',
      on_lavapipe,
      args: ['--validate', device_tests[name], f'--gtest_filter=*EveryDevice*/tenon_vulkan_0-@left_out@'],
      env: vulkan_env + settings[0],
      # Meson puts the folders of these on the library path.
      depends: [loader_test_depends, 'TENON_SHIM_PLAYS' in settings[0] ? vulkan_shim : []],
      suite: 'vulkan',
      timeout: 900,
    )
  endforeach
endforeach
