core_sources += files(
  'bounded_sizes.cc',
  'composites.cc',
  'entry.cc',
  'entry_tuples.cc',
  'known_values.cc',
  'padded_builder.cc',
  'padded_ops.cc',
  'quantization.cc',
  'sizes.cc',
  'static_forms.cc',
)
