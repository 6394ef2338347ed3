stablehlo_test = executable(
  'stablehlo_test',
  files('corpus_test.cc', 'helpers.cc', 'hlo_test.cc', 'read_test.cc', 'verify_test.cc'),
  cpp_args: '-DTENON_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
  dependencies: [core, gtest, gmock, json],
)
test('stablehlo', stablehlo_test, timeout: 300)
