# What Tenon is built with. Each entry has the packages of Debian, conda-forge and Homebrew.
libraries = {
  'CLI11': ['libcli11-dev', 'cli11', 'cli11'],
  'nlohmann_json': ['nlohmann-json3-dev', 'nlohmann_json', 'nlohmann-json'],
  'zlib': ['zlib1g-dev', 'zlib', 'zlib'],
}
headers = {}
absl_parts = ['status', 'statusor', 'strings', 'str_format', 'hash', 'inlined_vector']
if plugins.length() > 0
  foreach part : absl_parts
    libraries += {'absl_' + part: ['libabsl-dev', 'libabseil', 'abseil']}
  endforeach
  headers += {
    'protozero/pbf_reader.hpp': ['libprotozero-dev', 'protozero', 'protozero'],
    'xxhash.h': ['libxxhash-dev', 'xxhash', 'xxhash'],
  }
endif
needs_llvm = plugins not in [[], ['vulkan']]
if needs_llvm
  # Of the system libraries that LLVM names, our components use only this and zlib.
  libraries += {'libzstd': ['libzstd-dev', 'zstd', 'zstd']}
endif
vulkan_headers = {
  'spirv/unified1/spirv.hpp': ['spirv-headers', 'spirv-headers', 'spirv-headers'],
  'vulkan/vulkan_core.h': ['libvulkan-dev', 'libvulkan-headers', 'vulkan-headers'],
}
if 'vulkan' in plugins
  headers += vulkan_headers
endif
if get_option('tests').enabled()
  libraries += {'gmock': ['libgmock-dev', 'gmock', 'googletest']}
endif

homebrew_args = []
if is_macos and import('fs').is_dir('/opt/homebrew/include')
  homebrew_args = ['-isystem', '/opt/homebrew/include']
  add_project_arguments(homebrew_args, language: 'cpp')
endif

found = {}
missing = []
foreach name, packages : libraries + headers
  if name in libraries
    found += {name: dependency(name, include_type: 'system', required: false)}
  endif
  is_found = name in libraries ? found[name].found() : cpp.has_header(name, args: homebrew_args)
  advice = '@0@ (conda-forge: @1@, Homebrew: @2@)'.format(packages[0], packages[1], packages[2])
  if not is_found and advice not in missing
    missing += advice
  endif
endforeach
if missing.length() > 0
  error('Install these packages, and pkg-config to find them:', ', '.join(missing))
endif

threads = dependency('threads')
cli11 = found['CLI11']
zlib = found['zlib']
json = found['nlohmann_json']
gtest = dependency('gtest_main', required: get_option('tests'))
gmock = dependency('gmock', required: get_option('tests'))
if plugins.length() == 0
  subdir_done()
endif

absl = []
foreach part : absl_parts
  absl += found['absl_' + part]
endforeach

# What lets a build run on an older glibc than it was made with.
arc4random_source = files('arc4random.cc')
if not is_macos
  old_glibc_library = static_library(
    'tenon_old_glibc',
    'old_glibc.c',
    gnu_symbol_visibility: 'hidden',
    pic: true,
    build_by_default: false,
  )
endif

has_vulkan_headers = true
foreach name, packages : vulkan_headers
  has_vulkan_headers = has_vulkan_headers and cpp.has_header(name, args: homebrew_args)
endforeach

if not needs_llvm
  llvm = dependency('', required: false)
  subdir_done()
endif

# Meson's own search knows only the LLVM releases that are older than it. LLVM_CONFIG comes first,
# then a machine file's or the path's llvm-config, then Debian's and Homebrew's.
llvm_names = [run_command('sh', '-c', 'echo "${LLVM_CONFIG:-llvm-config}"', check: true).stdout().strip()]
llvm_names += ['llvm-config-22', 'llvm-config-21', 'llvm-config-20', 'llvm-config-19']
foreach name : llvm_names + ['/opt/homebrew/opt/llvm/bin/llvm-config']
  llvm_config = find_program(name, version: '>=19', required: false)
  if llvm_config.found()
    break
  endif
endforeach
llvm_advice = 'Install llvm-22-dev (conda-forge: llvmdev, Homebrew: llvm), or set LLVM_CONFIG to an llvm-config.'
if not llvm_config.found()
  error('Found no LLVM 19 or later.', llvm_advice)
endif

# A cross build has the same release of LLVM at the same place in its root.
sys_root = meson.get_external_property('sys_root', '')
llvm_include = sys_root + run_command(llvm_config, '--includedir', check: true).stdout().strip()
llvm_lib_dir = sys_root + run_command(llvm_config, '--libdir', check: true).stdout().strip()
if not import('fs').is_dir(llvm_include / 'llvm')
  error('LLVM has no headers in', llvm_include + '.', llvm_advice)
endif
llvm_back_ends = run_command(llvm_config, '--targets-built', check: true).stdout().split()
# With components added, a command that prints their libraries. Each plugin adds its own back end.
llvm_link = [llvm_config, '--link-static', '--libs', 'codegen']
llvm = declare_dependency(
  compile_args: ['-isystem', llvm_include],
  link_args: ['-L' + llvm_lib_dir] + run_command(llvm_link, check: true).stdout().split(),
  dependencies: [zlib, found['libzstd'], dependency('dl')],
)
