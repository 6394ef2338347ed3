library_suffix = is_macos ? 'dylib' : 'so'
# For the static libraries that a vendor's plugin links.
kit_settings = {'install': true, 'install_dir': lib_dir / 'tenon' / 'kit', 'install_tag': 'kit'}

os_library = static_library(
  'tenon_os',
  ['folders.cc', is_macos ? 'macos.cc' : 'linux.cc'],
  include_directories: root_include,
  dependencies: threads,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  kwargs: kit_settings,
)
os = declare_dependency(link_with: os_library, include_directories: root_include, dependencies: threads)

old_root = get_option('old_glibc')
if old_root != ''
  os = declare_dependency(
    dependencies: os,
    link_whole: old_glibc_library,
    link_args: [
      ['-fuse-ld=lld', '-static-libstdc++', '-static-libgcc', '-Wl,--gc-sections'],
      ['--sysroot=' + old_root, '-B' + old_root / 'usr/lib64', '-L' + old_root / 'usr/lib64'],
      ['-ldl', '-lpthread', '-lrt'],
    ],
  )
endif
