tools_library = static_library(
  'tenon_tools',
  files('child.cc', 'elements.cc', 'files.cc', 'npy.cc', 'npz.cc', 'terminal.cc'),
  dependencies: zlib,
  include_directories: root_include,
)

tool_settings = {
  'link_with': tools_library,
  'dependencies': [loader, os, cli11, json],
  'install': true,
  'install_dir': bin_dir,
  'install_rpath': (is_macos ? '@loader_path' : '$ORIGIN') / up_from['bin'] / installed['lib'],
}
devices_tool = executable('devices', files('device_report.cc', 'devices.cc'), kwargs: tool_settings)
tenon_tool = executable(
  'tenon',
  files(
    'conform/buffer_checks.cc',
    'conform/checks.cc',
    'conform/conform.cc',
    'conform/error_checks.cc',
    'conform/event_checks.cc',
    'conform/lifetime_checks.cc',
    'conform/program_checks.cc',
    'conform/table_checks.cc',
    'profile.cc',
    'tenon.cc',
  ),
  kwargs: tool_settings,
)
