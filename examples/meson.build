example_host = executable('host', 'host.c', dependencies: loader)

# For the linter. The tests build it as a vendor would, against an installation.
if plugins.length() > 0
  static_library(
    'vendor_plugin',
    files('vendor-plugin/acme_board.cc', 'vendor-plugin/plugin.cc'),
    dependencies: core,
    build_by_default: false,
  )
endif
