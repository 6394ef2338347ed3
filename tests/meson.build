# The programs that hold EveryDevice tests, by name. Those run again on each simulated GPU.
device_tests = {}

subdir('support')
subdir('abi')
subdir('loader')
simulated_gpus = []
if 'cuda' in plugins or 'rocm' in plugins
  subdir('simulator')
endif
if plugins.length() > 0
  subdir('stablehlo')
  subdir('compiler')
  subdir('elements')
  subdir('ops')
  subdir('gpu_code')
  subdir('corpus')
  subdir('runtime')
  subdir('faults')
  subdir('fuzz')
endif
if 'cuda' in plugins or 'rocm' in plugins
  subdir('gpu')
endif
if 'vulkan' in plugins
  subdir('vulkan')
endif

foreach gpu : simulated_gpus
  plugin = gpu['plugin']
  profile = gpu['profile']
  if plugin not in plugins
    continue
  endif
  simulated_env = {
    'LD_LIBRARY_PATH': import('fs').parent(gpu['libraries'][0].full_path()),
    'TENON_CACHE_DIR': 'off',
    'TENON_CUBLAS': 'off',
    'TENON_PLUGIN_PATH': meson.project_build_root() / 'plugins' / plugin,
    'TENON_SIM_PROFILE': profile,
    'TENON_VERIFY': '1',
    'XDG_DATA_DIRS': meson.current_build_dir(),
    'XDG_DATA_HOME': meson.current_build_dir(),
  }
  foreach name, program : device_tests
    # Several devices add only what the runtime's tests cover.
    if profile == 'four' and name != 'runtime'
      continue
    endif
    test(
      f'@name@ on simulated @plugin@ @profile@',
      program,
      args: f'--gtest_filter=*EveryDevice*/tenon_@plugin@_0',
      env: simulated_env,
      depends: [loader_test_depends, gpu['libraries']],
      suite: 'simulated',
      timeout: 600,
    )
  endforeach
endforeach
