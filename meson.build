project(
  'tenon',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
is_macos = host_machine.system() == 'darwin'
root_include = include_directories('.')

# Designated initializers leave fields at their defaults on purpose. Constant folding must round
# as kernels do, so the compiler may not fuse a multiply with an add.
add_project_arguments('-Wno-missing-field-initializers', '-ffp-contract=off', language: ['c', 'cpp'])
add_project_arguments('-Wno-sign-compare', '-ffunction-sections', '-fdata-sections', language: 'cpp')
# g++ takes the unused inline storage of Abseil's containers for uninitialised reads.
add_project_arguments(cpp.get_supported_arguments('-Wno-maybe-uninitialized'), language: 'cpp')
add_project_arguments('-DTENON_VERSION="@0@"'.format(meson.project_version()), language: 'cpp')
if is_macos
  # Threads may still run as the host exits. On Linux, plugins/ does this for LLVM too.
  add_project_arguments('-fno-c++-static-destructors', language: 'cpp')
endif

bin_dir = get_option('bindir')
lib_dir = get_option('libdir')
include_dir = get_option('includedir') / 'tenon'
if get_option('python')
  # A wheel holds a whole installation, beside the Python package.
  python = import('python').find_installation(pure: false)
  bin_dir = python.get_install_dir() / 'tenon_runtime' / 'bin'
  lib_dir = python.get_install_dir() / 'tenon_runtime' / 'lib'
  include_dir = python.get_install_dir() / 'tenon_runtime' / 'include' / 'tenon'
endif

plugins = get_option('plugins')
subdir('packaging')
subdir('abi')
subdir('os')
subdir('loader')
if plugins.length() > 0
  subdir('core')
  subdir('plugins')
endif
subdir('python')

# The tests of the core need LLVM.
if gtest.found() and gmock.found() and plugins != ['vulkan']
  subdir('bench')
  subdir('examples')
  subdir('tests')
endif
