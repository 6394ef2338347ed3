cpu_plugin = shared_module(
  'pjrt_c_api_tenon_cpu_plugin',
  files('cpu_device.cc', 'gloo/combiners.cc', 'gloo/engine.cc', 'host_memory.cc', 'plugin.cc', 'thread_pool.cc'),
  dependencies: [host_code, dependency('dl')],
  link_args: plugin_link_args,
  install_tag: 'cpu',
  kwargs: plugin_settings,
)
plugin_targets += cpu_plugin

gloo = cpp.find_library('gloo', has_headers: 'gloo/rendezvous/context.h', required: get_option('gloo'))
if gloo.found()
  plugin_targets += shared_module(
    'tenon_gloo',
    'gloo/bridge.cc',
    dependencies: [gloo, os],
    name_suffix: library_suffix,
    gnu_symbol_visibility: 'inlineshidden',
    install: true,
    install_dir: plugin_install_dir,
    install_tag: 'cpu',
  )
endif

configure_file(
  input: 'tenon_cpu.json.in',
  output: '@BASENAME@',
  configuration: {'suffix': library_suffix},
  install_dir: plugin_install_dir,
  install_tag: 'cpu',
)
