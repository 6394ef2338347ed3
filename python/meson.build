if get_option('python')
  python.install_sources(
    'tenon/__init__.py',
    'tenon/_jax_private.py',
    'tenon/_loader.py',
    'tenon/_plugin_api.py',
    'tenon/_registration.py',
    'tenon/_tools.py',
    'tenon/py.typed',
    subdir: 'tenon',
  )
endif
