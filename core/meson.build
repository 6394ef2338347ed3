core_sources = []
subdir('base')
subdir('plan')
subdir('compiler')
subdir('runtime')
subdir('pjrt')

# g++ 12 merges equal functions of different InlinedVectors, and then mistakes their sizes.
core_args = ['-Wno-array-bounds']
# Clang's precompiled header holds absolute paths, so a compiler cache must not hand it to another
# checkout. The definition tells them apart.
if meson.get_compiler('cpp').get_id() == 'clang'
  core_args += ['-Xclang', '-fno-pch-timestamp', '-DTENON_BUILD_FOLDER="@0@"'.format(meson.project_build_root())]
else
  # A compiler cache that goes by an object's listed dependencies must see the precompiled ones too.
  core_args += ['-fpch-deps']
endif

core_library = static_library(
  'tenon_core',
  core_sources,
  cpp_pch: 'pch/library_headers.h',
  cpp_args: core_args,
  include_directories: root_include,
  dependencies: [absl, llvm, threads],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  kwargs: kit_settings,
)
# The linker takes from the library only what a plugin uses.
core_without_llvm = declare_dependency(link_with: core_library, dependencies: [absl, os])
core = declare_dependency(dependencies: [core_without_llvm, llvm])
