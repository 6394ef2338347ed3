vulkan_loaders = is_macos ? ['libvulkan.1.dylib', '/opt/homebrew/lib/libvulkan.1.dylib'] : ['libvulkan.so.1']

vulkan_plugin = shared_module(
  'pjrt_c_api_tenon_vulkan_plugin',
  files(
    'address_space.cc',
    'architecture.cc',
    'call.cc',
    'code.cc',
    'context.cc',
    'device.cc',
    'driver.cc',
    'gpu.cc',
    'heap.cc',
    'pipeline.cc',
    'plugin.cc',
    'recordings.cc',
    'spirv/arithmetic.cc',
    'spirv/function.cc',
    'spirv/gather_calls.cc',
    'spirv/matrices.cc',
    'spirv/memory.cc',
    'spirv/module.cc',
    'spirv/target.cc',
    'spirv/translate.cc',
    'stream.cc',
  ),
  cpp_args: '-DTENON_VULKAN_LOADERS="@0@"'.format('","'.join(vulkan_loaders)),
  dependencies: [core_without_llvm, dependency('dl')],
  link_args: plugin_link_args,
  install_tag: 'vulkan',
  kwargs: plugin_settings,
)
plugin_targets += vulkan_plugin

configure_file(
  input: 'tenon_vulkan.json.in',
  output: '@BASENAME@',
  configuration: {'suffix': library_suffix},
  install_dir: plugin_install_dir,
  install_tag: 'vulkan',
)
