if get_option('python')
  python.install_sources(
    'tenon/__init__.py',
    'tenon/__main__.py',
    'tenon/_jax_backends.py',
    'tenon/_jax_callbacks.py',
    'tenon/_jax_dlpack.py',
    'tenon/_jax_ffi.py',
    'tenon/_jax_linalg.py',
    'tenon/_jax_lowerings.py',
    'tenon/_jax_pallas.py',
    'tenon/_jax_pallas_body.py',
    'tenon/_jax_pallas_grid.py',
    'tenon/_jax_pieces.py',
    'tenon/_jax_rules.py',
    'tenon/_loader.py',
    'tenon/_plugin_api.py',
    'tenon/_registration.py',
    'tenon/_stand_in.py',
    'tenon/_tools.py',
    'tenon/py.typed',
    subdir: 'tenon',
  )
endif
