# python/tenon/tensorflow.py has TensorFlow load it.
shared_module(
  'tenon_tensorflow',
  files('shim.c'),
  dependencies: [os, dependency('dl')],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: lib_dir / 'tensorflow',
  install_tag: 'runtime',
)
