"""One of two processes, each with two devices, that check collectives against NumPy."""

import os
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_allclose, assert_array_equal

jax.config.update("jax_enable_x64", True)
jax.distributed.initialize(sys.argv[1], 2, int(sys.argv[2]))
# Along "x", a group has a device of each process.
MESH = Mesh(np.reshape(jax.devices(), (2, 2)), ("x", "y"))
RNG = np.random.default_rng(0)


def check(function, parts, wanted, compare=assert_array_equal):
    """Each array of `parts` and of `wanted` has an entry for each device, by "x" and then "y"."""
    sharding = NamedSharding(MESH, P("x", "y"))

    def on_device(*parts):
        return [result[None, None] for result in function(*(part[0, 0] for part in parts))]

    on_device.__name__ = function.__name__
    mapped = jax.shard_map(
        on_device, mesh=MESH, in_specs=sharding.spec, out_specs=sharding.spec, check_vma=False
    )
    arrays = [jax.make_array_from_callback(p.shape, sharding, p.__getitem__) for p in parts]
    for got, want in zip(jax.jit(mapped)(*arrays), wanted, strict=True):
        want = np.broadcast_to(want, got.shape)
        for shard in got.addressable_shards:
            compare(np.asarray(shard.data).astype(want.dtype), want[shard.index])


def integers(*parts):
    return [reduce(p, ("x", "y")) for p in parts for reduce in (lax.psum, lax.pmin, lax.pmax)]


def floats(*parts):
    return [reduce(p, "x") for p in parts for reduce in (lax.psum, lax.pmax)]


def movements(part):
    return [
        lax.all_gather(part, "x"),
        lax.all_gather(part, ("y", "x")),
        lax.psum_scatter(part, ("y", "x")),
        lax.psum(jnp.tile(part, (100, 600)), ("x", "y")),
        lax.psum(part[0, 0], ("y", "x")),
    ]


def layers(x, *weights):
    for part in weights:
        x = jnp.tanh(x @ lax.all_gather(part, "x", tiled=True))
    return [x]


def random_bits(dtype, count):
    return RNG.integers(256, size=(2, 2, count * np.dtype(dtype).itemsize), dtype="u1").view(dtype)


parts = [random_bits(kind + size, 37) for kind in "iu" for size in "1248"]
ufuncs = [np.add, np.minimum, np.maximum]
check(integers, parts, [f.reduce(p, (0, 1), p.dtype) for p in parts for f in ufuncs])

# Any order gives the same sum of two. Half of the pairs are close, so that they cancel or round.
parts = [random_bits(dtype, 5001) for dtype in (jnp.bfloat16, np.float16, np.float32, np.float64)]
with np.errstate(all="ignore"):
    for part in parts:
        part[1, 0] = part[0, 0] * RNG.uniform(-2, 2, 5001)
    check(floats, parts, [f(*p).astype(float) for p in parts for f in (np.add, np.maximum)])

part = RNG.integers(-99, 99, (2, 2, 4, 3)).astype(np.float32)
by_y, total = part.swapaxes(0, 1), part.sum((0, 1))
scattered = total.reshape(2, 2, 3).swapaxes(0, 1)
wanted = [by_y, by_y.reshape(4, 4, 3), scattered, np.tile(total, (100, 600)), total[0, 0]]
check(movements, [part], wanted)

x = RNG.normal(size=(2, 2, 64, 192))
weights = RNG.normal(0, 0.1, (3, 2, 2, 96, 192))
want = x
for part in weights:
    want = np.tanh(want @ np.concatenate(part, axis=1))
check(layers, [x, *weights], [want], lambda a, b: assert_allclose(a, b, atol=1e-12))

print("checked", flush=True)
sys.stdin.read()  # A peer may have yet to read what this process has sent.
os._exit(0)
