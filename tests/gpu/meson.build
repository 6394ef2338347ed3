# The vendors' headers are optional: a test whose header is absent is skipped.
vendor_headers = []
foreach folder : ['/usr/local/cuda/include', '/opt/rocm/include']
  if import('fs').is_dir(folder)
    vendor_headers += include_directories(folder, is_system: true)
  endif
endforeach
gpu_test_sources = files(
  '../../core/runtime/gpu/launch_window.cc',
  '../../core/runtime/gpu/system_memory.cc',
  '../loader/scratch.cc',
  'asynchronous_test.cc',
  'contracts_test.cc',
  'cuda_declarations_test.cc',
  'hip_declarations_test.cc',
  'interop_test.cc',
  'nccl_declarations_test.cc',
  'pinned_test.cc',
  'runtime_test.cc',
  'simulated.cc',
  'tools_test.cc',
)

# The files that the tests run or load, by the macro that holds each one's path.
gpu_test_files = {'DEVICES_TOOL': devices_tool, 'FAKE_PLUGIN': fake_plugin, 'TENON_TOOL': tenon_tool}
if 'cuda' in plugins
  gpu_test_sources += files('cublas_test.cc')
  gpu_test_files += {
    'CUBLAS_SIMULATOR': simulated_cublas,
    'CUDA_PLUGIN': cuda_plugin,
    'CUDA_SIMULATOR': simulated_cuda,
  }
endif
gpu_test_depends = []
gpu_test_env = test_env
# Meson would have malloc fill the gigabytes that tests take from a device and never touch.
gpu_test_env.set('MALLOC_PERTURB_', '0')
if 'rocm' in plugins
  gpu_test_depends += simulated_hip_7
  gpu_test_env.prepend('LD_LIBRARY_PATH', import('fs').parent(simulated_hip.full_path()))
  gpu_test_files += {'ROCM_PLUGIN': rocm_plugin, 'ROCM_SIMULATOR': simulated_hip}
endif
gpu_test_defines = []
foreach macro, target : gpu_test_files
  gpu_test_defines += '-D@0@="@1@"'.format(macro, target.full_path())
  gpu_test_depends += target
endforeach

test(
  'gpu',
  executable(
    'gpu_test',
    gpu_test_sources,
    cpp_args: gpu_test_defines,
    include_directories: vendor_headers,
    dependencies: [test_support, dependency('dl'), threads],
  ),
  env: gpu_test_env,
  depends: gpu_test_depends,
  timeout: 300,
)
