amdgpu_link_args = run_command(llvm_link, 'amdgpu', 'passes', lld_components, check: true).stdout().split()
# lld registers every back end, which would double the plugin. It is given a function that does
# nothing in place of the others.
foreach back_end : llvm_back_ends
  foreach part : back_end == 'AMDGPU' ? [] : ['AsmParser', 'AsmPrinter', 'Target', 'TargetInfo', 'TargetMC']
    amdgpu_link_args += '-Wl,--defsym=LLVMInitialize@0@@1@=TenonSkipBackEnd'.format(back_end, part)
  endforeach
endforeach

amdgpu_target = declare_dependency(
  link_with: [
    static_library(
      'amdgpu_target',
      files('amdgpu_target.cc', 'link.cc'),
      dependencies: core.partial_dependency(compile_args: true, includes: true),
      gnu_symbol_visibility: 'inlineshidden',
      pic: true,
    ),
    gpu_passes_library,
  ],
  link_args: amdgpu_link_args,
  dependencies: [core, lld_libraries],
)

rocm_plugin = shared_module(
  'pjrt_c_api_tenon_rocm_plugin',
  files('hip_driver.cc', 'plugin.cc'),
  dependencies: [amdgpu_target, dependency('dl')],
  link_args: plugin_link_args,
  install_tag: 'rocm',
  kwargs: plugin_settings,
)
plugin_targets += rocm_plugin

configure_file(
  input: 'tenon_rocm.json',
  output: '@PLAINNAME@',
  copy: true,
  install_dir: plugin_install_dir,
  install_tag: 'rocm',
)
