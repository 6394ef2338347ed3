test_support_library = static_library(
  'test_support',
  files('arrays.cc', 'difference.cc', 'every_device.cc', 'grid.cc', 'matchers.cc', 'subnormals.cc'),
  link_with: tools_library,
  dependencies: [loader, gtest, gmock],
)
test_support = declare_dependency(link_with: test_support_library, dependencies: [loader, gtest, gmock])

# A test that uses a plugin takes `env: test_env, depends: test_plugins`. It then sees the plugins
# of this build, and none that is installed on the machine.
test_plugins = get_variable('plugin_targets', [])
test_env = environment()
test_plugin_path = []
foreach plugin : plugins
  test_plugin_path += meson.project_build_root() / 'plugins' / plugin
endforeach
test_env.set('TENON_PLUGIN_PATH', ':'.join(test_plugin_path))
test_env.set('TENON_CACHE_DIR', 'off')
test_env.set('TENON_VERIFY', '1')
test_env.set('VIRTUAL_ENV', '')
test_env.set('CONDA_PREFIX', '')
test_env.set('XDG_DATA_HOME', meson.current_build_dir())
test_env.set('XDG_DATA_DIRS', meson.current_build_dir())
