"""Tenon's plugins as JAX back ends.

    import jax, tenon
    tenon.use("cpu")
    jax.devices()  # Tenon's

JAX finds the plugins by itself, so `JAX_PLATFORMS=tenon_cpu,cpu` does the same with no import.
`python -m tenon train.py` runs a program with Tenon in place of JAX's own back end.
"""

__all__ = ["platforms", "use"]


def platforms() -> list[str]:
    """The names of the plugins found, highest priority first. Loads none of them, nor JAX."""
    from tenon import _loader

    return [plugin.name for plugin in _loader.find_plugins()]


def use(platform: str, *, replace: bool = False, **options: int | float | str | bool) -> None:
    """Makes a plugin JAX's default back end.

    Call it before JAX first touches a device.

    Args:
        platform: a name from `platforms()`. The prefix "tenon_" may be left out.
        replace: whether the plugin takes the place and the name of JAX's own "cpu", "cuda" or
            "rocm", in child processes too. Otherwise XLA:CPU stays as `jax.devices("cpu")`.
        **options: create options, such as `threads=4`. They override variables and the manifest.

    Raises:
        ValueError: there is no such plugin.
        RuntimeError: JAX has already started its back ends in another way.
    """
    from tenon import _registration

    _registration.make_default(platform, replace, options)
