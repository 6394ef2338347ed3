"""Runs seeded random programs with several settings, and shrinks those whose results differ.

The answer is that of tenon_cpu with optimize=0. Each program also runs on the tuned path, with
one of several thread counts and vector widths, and some run on XLA:CPU. Some seeds also check a
long sum against f64. With --costs, nothing runs: each plan's work and memory are compared with
those of the unfused plan, and its memory with XLA:CPU's.
"""

import argparse
import faulthandler
import functools
import itertools
import platform as host
import sys
import time

import jax
import jax.numpy as jnp
import long_sums
import numpy as np
import program as programs
from jax._src.lib import xla_client
from scope import is_float

jax.config.update("jax_platforms", "")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_enable_compilation_cache", False)
# Larger constants would become hidden arguments.
if "jax_embedded_constants_max_bytes" in jax.config.values:
    jax.config.update("jax_embedded_constants_max_bytes", 1 << 30)

CAPS = ["avx2", "baseline", "avx2", "sse4"] if host.machine() == "x86_64" else ["baseline"]


LONG_SUM_EVERY = 7  # Seeds. It shares no factor with the periods of the other choices.
LONG_SUM_GROWTH = 10  # Its array is so many times as large as the programs'.
# A cost is flagged if it is over so many times another plan's, and this much besides.
COST_FACTOR = 4
COST_SLACK = {"work": 1e6, "temporary bytes": 1 << 20}


@functools.cache
def client(platform, **options):
    jax.devices("cpu")  # Loads the plugins.
    if platform == "cpu":
        return jax.devices("cpu")[0].client
    return xla_client.make_c_api_client(platform, {"cache_dir": "off", "verify": True, **options})


def compile_for(setting, lowered):
    backend = client(**setting)
    devices = xla_client.DeviceList((backend.local_devices()[0],))
    return backend.compile_and_load(lowered.module, devices, xla_client.CompileOptions())


def execute(setting, lowered, arguments):
    """The results. The arguments that were not donated must not change."""
    device, executable = client(**setting).local_devices()[0], compile_for(setting, lowered)
    inputs = [jax.device_put(argument.copy(), device) for argument in arguments]
    results = [np.array(result) for result in executable.execute(inputs)]
    for buffer, argument in zip(inputs, arguments, strict=True):
        if not buffer.is_deleted() and np.asarray(buffer).tobytes() != argument.tobytes():
            raise AssertionError("an argument changed")
    return results


def difference(lowered, reference, setting, arguments, answers):
    """How `setting` departs from `reference`, or None. `answers` keeps the reference's results."""
    try:
        if not answers:
            answers += execute(reference, lowered, arguments)
        results = execute(setting, lowered, arguments)
    except (jax.errors.JaxRuntimeError, AssertionError) as error:
        return str(error)
    for i, (got, want) in enumerate(zip(results, answers, strict=True)):
        wrong = np.argwhere((got != want) & ((got == got) | (want == want)))
        if len(wrong):
            at = tuple(wrong[0].tolist())
            return f"result {i} differs in {len(wrong)} places: {got[at]}, not {want[at]}, at {at}"
    return None


def with_fractions(arguments):
    """Sums of these depend on their order."""
    rng = np.random.default_rng(0)
    return [
        np.array(x + rng.random(x.shape), x.dtype) if is_float(x.dtype) else x for x in arguments
    ]


def find_fault(program, settings, repeats):
    """The first setting that goes wrong and how, or None."""
    lowered, answers = programs.lower(program), []
    reference, arguments = {"platform": "tenon_cpu", "optimize": False}, lowered.arguments
    if repeats:
        reference, arguments = settings[0] | {"threads": 1}, with_fractions(arguments)
    for setting in settings:
        if fault := difference(lowered, reference, setting, arguments, answers):
            return setting, fault
    return None


def costs_of(setting, lowered):
    executable = compile_for(setting, lowered)
    costs = {"temporary bytes": executable.get_compiled_memory_stats().temp_size_in_bytes}
    if setting["platform"] != "cpu":
        costs["work"] = executable.cost_analysis()["work"]
    return costs


def find_excess(program, setting):
    """The setting and a cost of its plan that is far above another plan's, or None."""
    lowered = programs.lower(program)
    own = costs_of(setting, lowered)
    peers = {"the unfused plan": setting | {"optimize": False}, "XLA:CPU": {"platform": "cpu"}}
    for name, peer in peers.items():
        for kind, cost in costs_of(peer, lowered).items():
            if own[kind] > COST_FACTOR * cost + COST_SLACK[kind]:
                return setting, f"its {kind}: {own[kind]:.3g}, against {cost:.3g} for {name}"
    return None


def is_long_sum_accurate(seed, setting, elements):
    function, data = long_sums.generate(seed, LONG_SUM_GROWTH * elements)
    traced = jax.jit(functools.partial(function, jnp)).trace(data)
    module = traced.lower(lowering_platforms=("tenon_cpu",)).compiler_ir()
    (got,) = execute(setting, programs.Lowered(module, [data]), [data])
    error = np.abs(got / function(np, data.astype(np.float64)) - 1).max()
    if error > long_sums.TOLERANCE:
        print(f"seed {seed}: a sum over {data.shape} errs by {error:.2g} with {setting}\n{module}")
    return error <= long_sums.TOLERANCE


def check(seed, options):
    """Prints a report if the program fails, and returns whether it passed."""
    program = programs.generate(seed, options.elements)
    settings = [{"platform": options.platform}]
    if options.platform == "tenon_cpu":
        cap = CAPS[seed // 2 % len(CAPS)] if seed % 2 else "native"
        settings[0] |= {"cpu_features": cap, "threads": [2, 3, 16][seed % 3]}
        settings[0]["cpu_cores"] = [2, 2, 6, 16, 64][seed % 5]
    # Some programs check instead that the number of threads changes no bit of an inexact result.
    repeats = options.platform == "tenon_cpu" and seed % 11 == 10
    if not repeats and options.xla_every and seed % options.xla_every == 0:
        settings.append({"platform": "cpu"})

    def fails(program, settings):
        if options.costs:
            return find_excess(program, {"platform": options.platform, "threads": 1})
        return find_fault(program, settings, repeats)

    found = fails(program, settings)
    if found is None:
        has_sum = not options.costs and seed % LONG_SUM_EVERY == 0
        return not has_sum or is_long_sum_accurate(seed, settings[0], options.elements)
    setting, fault = found
    print(f"seed {seed} fails with {setting}: {fault}", flush=True)
    if "restart it" in fault:
        sys.exit("The GPU's driver runs nothing after a fault, so go on from the next seed.")
    if options.shrink:
        program = programs.shrink(program, lambda p: fails(p, [setting]))
        print("shrunk:", fails(program, [setting]))
        print(programs.lower(program).module.operation.get_asm(large_elements_limit=64), flush=True)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first program's")
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--seconds", type=float, default=np.inf, help="of CPU time, at most")
    parser.add_argument("--platform", default="tenon_cpu")
    parser.add_argument("--elements", type=int, default=300_000, help="in the largest arrays")
    parser.add_argument("--xla-every", type=int, default=13, metavar="N", help="0 for never")
    parser.add_argument("--shrink", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--costs", action="store_true", help="check plans' costs, not results")
    parser.add_argument("--verbose", action="store_true", help="print each seed, to find a crash")
    options = parser.parse_args()
    faulthandler.enable()
    seeds = range(options.seed, options.seed + options.count)
    passes = []
    for seed in itertools.takewhile(lambda _: time.process_time() < options.seconds, seeds):
        if options.verbose:
            print("seed", seed, flush=True)
        passes.append(check(seed, options))
        if len(passes) % 500 == 0:
            jax.clear_caches()
    print(f"{len(passes)} programs, {passes.count(False)} failed")
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
