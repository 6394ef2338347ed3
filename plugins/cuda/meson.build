ptx_target = declare_dependency(
  link_with: [
    static_library(
      'ptx_target',
      'ptx_target.cc',
      dependencies: core.partial_dependency(compile_args: true, includes: true),
      gnu_symbol_visibility: 'inlineshidden',
      pic: true,
    ),
    gpu_passes_library,
  ],
  link_args: run_command(llvm_link, 'nvptx', 'passes', check: true).stdout().split(),
  dependencies: core,
)

cuda_plugin = shared_module(
  'pjrt_c_api_tenon_cuda_plugin',
  files('assembler.cc', 'cublas.cc', 'cuda_driver.cc', 'library_search.cc', 'plugin.cc'),
  dependencies: [ptx_target, dependency('dl')],
  link_args: plugin_link_args,
  install_tag: 'cuda',
  kwargs: plugin_settings,
)
plugin_targets += cuda_plugin

configure_file(
  input: 'tenon_cuda.json',
  output: '@PLAINNAME@',
  copy: true,
  install_dir: plugin_install_dir,
  install_tag: 'cuda',
)
