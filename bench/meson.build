if not meson.is_cross_build()
  executable(
    'peaks',
    'peaks.cc',
    cpp_args: cpp.get_supported_arguments('-march=native', '-ffp-contract=fast', '-Wno-ignored-attributes'),
    dependencies: threads,
    build_by_default: false,
  )
endif
