simulated_cuda = shared_library(
  'cuda',
  files(
    'access_form.cc',
    'arithmetic.cc',
    'decode.cc',
    'entry_points.cc',
    'shared_tiles.cc',
    'shuffles.cc',
    'state.cc',
    'symbols.cc',
    'syntax.cc',
  ),
  soversion: '1',
  dependencies: simulator_common,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: simulator_options,
)

subdir('cublas')
subdir('tests')
