"""What a program may ask of the back end that Tenon has replaced, and only XLA can answer."""

import functools
from collections.abc import Sequence
from typing import Any

from tenon._jax_pieces import Rule, piece


@functools.cache
def xla_cpu_client() -> Any:
    """It starts only if it is needed, and JAX does not know of it."""
    from jaxlib import xla_client

    return xla_client.make_cpu_client()


def check_compiler_options() -> None:
    """Tenon ignores XLA's options and has no list of them, so XLA:CPU finds the misspelt ones."""
    with piece("the check of compiler_options"):
        from jax._src import compiler

        make_options: Rule = compiler.get_compile_options

        def make_checked_options(*args: Any, **kwargs: Any) -> Any:
            options = make_options(*args, **kwargs)
            given = options.env_option_overrides
            if for_xla := tuple(pair for pair in given if not pair[0].startswith("tenon_")):
                _compile_nothing_on_xla(for_xla)
            return options

        vars(compiler)["get_compile_options"] = make_checked_options


@functools.cache
def _compile_nothing_on_xla(overrides: Sequence[tuple[str, Any]]) -> None:
    from jaxlib import xla_client

    options = xla_client.CompileOptions()
    options.env_option_overrides = list(overrides)
    client = xla_cpu_client()
    devices = xla_client.DeviceList(tuple(client.devices()[:1]))
    client.compile_and_load("func.func @main() { return }", devices, options)


def enable_cost_analysis() -> None:
    """Before a program is compiled, its cost is XLA's count of its ops, whatever the device."""
    with piece("the cost analysis of a program that is not compiled"):
        from jax._src.interpreters import pxla
        from jaxlib import _jax

        analyze: Rule = _jax.hlo_module_cost_analysis

        def cost_analysis(computation: Any) -> Any:
            return analyze(xla_cpu_client(), computation.hlo().as_hlo_module())

        pxla.MeshComputation.cost_analysis = cost_analysis  # type: ignore[method-assign, assignment]
