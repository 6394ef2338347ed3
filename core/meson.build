core_sources = []
subdir('base')
subdir('plan')
subdir('compiler')
subdir('runtime')
subdir('pjrt')

core_library = static_library(
  'tenon_core',
  core_sources,
  cpp_pch: 'pch/library_headers.h',
  # g++ 12 merges equal functions of different InlinedVectors, and then mistakes their sizes.
  cpp_args: '-Wno-array-bounds',
  include_directories: root_include,
  dependencies: [absl, llvm, threads],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  kwargs: kit_settings,
)
# The linker takes from the library only what a plugin uses.
core_without_llvm = declare_dependency(link_with: core_library, dependencies: [absl, os])
core = declare_dependency(dependencies: [core_without_llvm, llvm])
