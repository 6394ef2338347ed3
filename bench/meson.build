if not meson.is_cross_build()
  executable(
    'peaks',
    'peaks.cc',
    cpp_args: cpp.get_supported_arguments('-march=native', '-ffp-contract=fast', '-Wno-ignored-attributes'),
    dependencies: threads,
    build_by_default: false,
  )
  if 'cpu' in plugins
    executable(
      'replay',
      files('../plugins/cpu/host_memory.cc', 'replay.cc'),
      dependencies: host_code,
      link_args: fast_link_args,
      build_by_default: false,
    )
  endif
endif
