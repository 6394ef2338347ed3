core_sources += files(
  'collectives.cc',
  'computation.cc',
  'envelope.cc',
  'function_builder.cc',
  'message.cc',
  'opcodes.cc',
  'reader.cc',
  'shapes.cc',
  'sharding.cc',
  'sharding_text.cc',
  'translations.cc',
)
