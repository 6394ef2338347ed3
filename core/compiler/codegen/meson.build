core_sources += files('disk_cache.cc', 'generate.cc', 'memory_cache.cc')
if not llvm.found()
  subdir_done()
endif

core_sources += files(
  'function_emitter.cc',
  'gpu_function.cc',
  'host_function.cc',
  'llvm_values.cc',
  'matrix_steps.cc',
  'object_file.cc',
)

# Apart from the core, since a CPU needs none of LLVM's passes.
gpu_passes_library = static_library(
  'tenon_gpu_passes',
  'gpu_passes.cc',
  include_directories: root_include,
  dependencies: [absl, llvm],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  build_by_default: false,
)
core_sources += arc4random_source
