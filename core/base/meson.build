core_sources += files('dense.cc', 'element_type.cc', 'format.cc', 'large_stack.cc', 'shape.cc', 'threads.cc')
