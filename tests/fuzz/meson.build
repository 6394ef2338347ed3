# `./dev fuzz` builds and runs this, with clang and its sanitizers.
if 'cpu' in plugins
  executable(
    'fuzzer',
    files('mutate_text.cc', 'targets.cc'),
    objects: loader_library.extract_objects('manifest.cc'),
    link_with: tools_library,
    link_args: fast_link_args + ['-fsanitize=fuzzer'],
    dependencies: host_code,
    build_by_default: false,
  )
endif
