# What a vendor builds a plugin with: the core's static libraries, these headers, and tenon-core.pc.
kit_dir = lib_dir / 'tenon' / 'kit'
foreach folder, names : {
  'core/base': ['element_type.h', 'format.h', 'grid.h', 'hash_table.h', 'shape.h', 'status.h'],
  'core/compiler': ['code_generator.h', 'matrix_units.h', 'target.h'],
  'core/compiler/codegen': ['gpu_back_end.h', 'object_file.h'],
  'core/pjrt': ['plugin.h'],
  'core/plan': ['block_product.h', 'external_call.h', 'host_kernel.h', 'plan.h'],
  'core/runtime': ['device.h', 'float_modes.h', 'host_array.h', 'options.h'],
  'core/runtime/collectives': ['communicator.h'],
  'plugins/cpu': ['host_target.h', 'jit.h', 'lifted_product.h'],
}
  foreach name : names
    install_data('../..' / folder / name, install_dir: include_dir / folder, install_tag: 'kit')
  endforeach
endforeach

kit_link_args = plugin_link_rules
if not is_macos
  install_data('../exports.map', install_dir: kit_dir, install_tag: 'kit')
  kit_link_args += ['-Wl,--version-script=${kitdir}/exports.map', '-Wl,--no-undefined']
endif
configure_file(
  input: 'tenon-core.pc.in',
  output: '@BASENAME@',
  configuration: installed + {
    'absl': 'absl_' + ' absl_'.join(absl_parts),
    'llvm_include': llvm_include,
    'llvm': ' '.join(['-L' + llvm_lib_dir] + llvm_native_libraries),
    'link_args': ' '.join(kit_link_args),
  },
  install_dir: lib_dir / 'pkgconfig',
  install_tag: 'kit',
)
