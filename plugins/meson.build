plugin_install_dir = lib_dir / 'tenon' / 'plugins'

# lld links LLVM's archives three times as fast as GNU ld does.
fast_link_args = is_macos ? [] : cpp.get_supported_link_arguments('-fuse-ld=lld')
if is_macos
  plugin_link_rules = ['-Wl,-exported_symbol,_GetPjrtApi', '-Wl,-dead_strip']
  plugin_link_args = plugin_link_rules
else
  plugin_link_rules = [
    '-Wl,--gc-sections',
    # Tells a saved executable's machine code from another build's.
    '-Wl,--build-id',
    # Its threads may still run when a host closes the library, or exits.
    '-Wl,-z,nodelete',
    '-Wl,--wrap=__cxa_atexit',
  ]
  plugin_link_args = fast_link_args + plugin_link_rules
  plugin_link_args += '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'
  # A sanitizer's runtime belongs to the host program.
  if get_option('b_sanitize') == 'none'
    plugin_link_args += '-Wl,--no-undefined'
  endif
endif
plugin_settings = {
  'name_prefix': '',
  'name_suffix': library_suffix,
  'gnu_symbol_visibility': 'inlineshidden',
  'link_depends': files('exports.map'),
  'install': true,
  'install_dir': plugin_install_dir,
}

plugin_targets = []
if not llvm.found()
  subdir('vulkan')
  subdir_done()
endif

lld_libraries = []
foreach name : ['lldELF', 'lldCommon']
  lld_libraries += cpp.find_library(name, dirs: llvm_lib_dir, static: true, required: false)
endforeach
# lld's own needs. Debian's LLVM counts Polly among them, and packages it separately.
lld_components = ['lto', 'option'] + (llvm_config.version().version_compare('>=22') ? ['dtlto'] : [])
has_lld = lld_libraries[0].found() and run_command(llvm_link, lld_components, check: false).returncode() == 0
if has_lld and '-lPolly' in run_command(llvm_link, lld_components, check: true).stdout().split()
  has_lld = cpp.find_library('Polly', dirs: llvm_lib_dir, static: true, required: false).found()
endif

plugin_is_possible = {
  'cpu': true,
  'cuda': host_machine.system() == 'linux' and 'NVPTX' in llvm_back_ends,
  'rocm': host_machine.system() == 'linux' and 'AMDGPU' in llvm_back_ends and has_lld,
  'vulkan': has_vulkan_headers,
}
plugins = []
foreach plugin, is_possible : plugin_is_possible
  if plugin in get_option('plugins') and not is_possible
    error(
      'Cannot build the', plugin, 'plugin. cuda needs Linux and an LLVM with NVPTX; rocm needs',
      'Linux, an LLVM with AMDGPU, and lld as a library (liblld-22-dev and libpolly-22-dev).',
    )
  elif plugin in get_option('plugins') or (is_possible and 'auto' in get_option('plugins'))
    plugins += plugin
  endif
endforeach
summary('plugins', plugins, list_sep: ', ')

# Code for the host's own processor. A vendor's plugin can use it too.
native_back_end = host_machine.cpu_family() == 'aarch64' ? 'aarch64codegen' : 'x86codegen'
llvm_native_libraries = run_command(llvm_link, 'orcjit', native_back_end, check: true).stdout().split()
host_code = declare_dependency(
  link_with: static_library(
    'tenon_host_code',
    files('cpu/host_target.cc', 'cpu/jit.cc', 'cpu/lifted_product.cc'),
    dependencies: core.partial_dependency(compile_args: true, includes: true),
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
    kwargs: kit_settings,
  ),
  link_args: llvm_native_libraries,
  dependencies: core,
)

foreach plugin : plugins
  subdir(plugin)
endforeach
subdir('kit')
