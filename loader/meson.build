exports = '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'
loader_library = shared_library(
  'tenon_loader',
  files('discovery.cc', 'loader.cc', 'manifest.cc', 'plugin.cc', 'wheels.cc'),
  dependencies: [json, os, dependency('dl')],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: is_macos ? '-Wl,-exported_symbol,_Tenon*' : exports,
  link_depends: 'exports.map',
  # Without a longer version, the file itself has this name. A wheel can hold no link.
  soversion: 0,
  install: true,
  install_dir: lib_dir,
)
loader = declare_dependency(link_with: loader_library, include_directories: root_include)

install_data(
  ['array.h', 'call.h', 'host.h', 'loader.h', 'options.h'],
  install_dir: include_dir / 'loader',
  install_tag: 'devel',
)

# The way from an installed file to the prefix, wherever the installation is moved.
up_from = {}
foreach name, folder : {'bin': get_option('bindir'), 'lib': get_option('libdir')}
  steps = []
  foreach part : folder.split('/')
    steps += '..'
  endforeach
  up_from += {name: get_option('python') ? '..' : '/'.join(steps)}
endforeach
installed = {
  'version': meson.project_version(),
  'up_from_lib': up_from['lib'],
  'lib': get_option('python') ? 'lib' : get_option('libdir'),
  'include': get_option('python') ? 'include' : get_option('includedir'),
  'loader': import('fs').name(loader_library.full_path()),
}
foreach file, folder : {
  'tenon.pc': 'pkgconfig',
  'tenon-config.cmake': 'cmake/tenon',
  'tenon-config-version.cmake': 'cmake/tenon',
}
  configure_file(
    input: file + '.in',
    output: file,
    configuration: installed,
    install_dir: lib_dir / folder,
    install_tag: 'devel',
  )
endforeach

subdir('tools')
if not is_macos
  subdir('tensorflow')
endif
