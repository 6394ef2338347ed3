core_sources += files(
  'composites.cc',
  'entry.cc',
  'entry_tuples.cc',
  'known_values.cc',
  'quantization.cc',
  'sizes.cc',
  'static_forms.cc',
)
