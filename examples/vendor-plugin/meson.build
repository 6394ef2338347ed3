# Builds by itself, against an installed Tenon:
#   meson setup build --pkg-config-path PREFIX/lib/pkgconfig && meson install -C build
project('tenon-acme', 'cpp', default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false'])

core = dependency('tenon-core')
plugin_dir = core.get_variable('plugindir')

shared_module(
  'pjrt_c_api_tenon_acme_plugin',
  ['acme_board.cc', 'plugin.cc'],
  name_prefix: '',
  dependencies: core,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_dir,
)
install_data('tenon_acme.json', install_dir: plugin_dir)
