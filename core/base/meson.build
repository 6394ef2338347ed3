core_sources += files('element_type.cc', 'format.cc', 'large_stack.cc', 'shape.cc')
