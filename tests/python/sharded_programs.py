"""Seeded programs on randomly sharded arrays, and the bytes that a compiled one moves.

Run it to compare tenon_cpu with XLA:CPU: `python sharded_programs.py FIRST_SEED COUNT [SIDE]`.
Values are small integers, so every order of summation gives the same bits.
"""

import math
import random
import re
import sys
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

MESHES = [(8, 1), (4, 2), (2, 3), (2, 2)]
SPECS = [P("x"), P("x", "y"), P("y", "x"), P(("x", "y")), P(None, ("y", "x")), P(None, "x")]

_COLLECTIVE = re.compile(
    r"= (.*?) (all-gather|all-reduce|all-to-all|reduce-scatter|collective-permute)\((.*)"
)


def _bytes_of(types):
    arrays = re.findall(r"(?:pred|[a-z]+(\d+))\[([\d,]*)\]", types)
    sizes = [(int(bits or 8), [int(n) for n in dims.split(",") if n]) for bits, dims in arrays]
    return sum(bits // 8 * math.prod(dims) for bits, dims in sizes)


def _group_size(text):
    if listed := re.search(r"replica_groups=\{\{([\d,]*)\}", text):
        return listed[1].count(",") + 1
    if counted := re.search(r"replica_groups=\[\d+,(\d+)\]", text):
        return int(counted[1])
    mesh, used = re.search(r"replica_groups=mesh\[(.*?)\].*?\{(.*?)\}", text).groups()
    sizes = dict(re.findall(r"'(\w+)'=(\d+)", mesh))
    axes = re.findall(r"'(\w+)'(?::\(\d+\)(\d+))?", used)
    return math.prod(int(part or sizes[name]) for name, part in axes)


def bytes_moved(compiled):
    """The most that one device receives. The body of a loop counts once."""
    by_all, by_one = 0, Counter()
    for types, name, rest in _COLLECTIVE.findall(compiled.as_text()):
        if name == "collective-permute":
            for source, target in re.findall(r"\{(\d+),(\d+)\}", rest):
                by_one[target] += _bytes_of(types) if source != target else 0
        else:
            n = _group_size(rest)
            shares = {"all-reduce": 2 - 2 / n, "reduce-scatter": n - 1}
            by_all += _bytes_of(types) * shares.get(name, 1 - 1 / n)
    return by_all + max(by_one.values(), default=0)


def bytes_held(compiled):
    return compiled.memory_analysis().temp_size_in_bytes


def integers(rng, shape, most=3):
    values = np.random.default_rng(rng.getrandbits(32)).integers(-most, most + 1, shape)
    return values.astype(np.float32)


# Each step maps a matrix to a matrix, mostly along `axis`.


def take_slice(rng, x, axis):
    n = x.shape[axis]
    start = rng.choice([0, 1, 2, rng.randrange(n)]) % n
    limit = max(start + 1, rng.choice([n, n - 1, rng.randrange(n + 1)]))
    return lax.slice_in_dim(x, start, limit, rng.choice([1, 1, 2, 3]), axis)


def pad(rng, x, axis):
    config = [(0, 0, 0), (0, 0, 0)]
    low = rng.randrange(-min(2, x.shape[axis] - 1), 6)
    config[axis] = (low, rng.randrange(5), rng.choice([0, 0, 1, 2]))
    return lax.pad(x, np.float32(2), config)


def pad_by_mode(rng, x, axis):
    return jnp.pad(x, rng.randrange(1, 3), rng.choice(["wrap", "reflect", "edge"]))


def roll(rng, x, axis):
    return x + jnp.roll(x, rng.choice([1, -1, 3, rng.randrange(x.shape[axis])]), axis)


def concatenate(rng, x, axis):
    parts = [x, take_slice(rng, x, axis), lax.slice_in_dim(2 * x, 0, 1, axis=axis)]
    return jnp.concatenate(rng.sample(parts, rng.choice([2, 3])), axis)


def flip(rng, x, axis):
    return jnp.flip(x, axis)


def update_slice(rng, x, axis):
    part = take_slice(rng, x, axis) + 1
    start = rng.randrange(x.shape[axis] - part.shape[axis] + 1)
    box = (slice(None),) * axis + (slice(start, start + part.shape[axis]),)
    return rng.choice([x.at[box].set, x.at[box].add])(part)


def _some_index(rng, x, axis):
    return x.sum().astype(int) % 3 + rng.randrange(x.shape[axis])


def dynamic_slice(rng, x, axis):
    size = min(rng.choice([1, 3, 11]), x.shape[axis])
    return lax.dynamic_slice_in_dim(x, _some_index(rng, x, axis), size, axis)


def dynamic_update(rng, x, axis):
    part = lax.slice_in_dim(x, 0, min(rng.choice([1, 3, 11]), x.shape[axis]), axis=axis) + 1
    return lax.dynamic_update_slice_in_dim(x, part, _some_index(rng, x, axis), axis)


def _window(rng, x):
    sizes = [min(rng.randrange(1, 5), n) for n in x.shape]
    return sizes, [rng.randrange(1, 4) for _ in sizes], rng.choice(["SAME", "VALID"])


def pool(rng, x, axis):
    initial, op = rng.choice([(0.0, lax.add), (-np.inf, lax.max)])
    return lax.reduce_window(x, initial, op, *_window(rng, x))


def pool_gradient(rng, x, axis):
    window = _window(rng, x)
    y, pull_back = jax.vjp(lambda v: lax.reduce_window(v, -np.inf, lax.max, *window), x)
    return pull_back(y % 5)[0]


def _convolution(rng, x):
    sizes, strides, padding = _window(rng, x)
    dilations = [rng.choice([1, 1, 2, 3]) for _ in range(2)]
    if dilations != [1, 1]:  # With more in front, XLA's partitioner aborts on the gradient.
        padding = [(size - 1, rng.randrange(3)) for size in sizes]

    def convolve(image, kernel):
        operands = image[None, None], kernel[None, None]
        return lax.conv_general_dilated(*operands, strides, padding, dilations)[0, 0]

    return convolve, integers(rng, sizes, 1)


def convolve(rng, x, axis):
    function, kernel = _convolution(rng, x)
    return function(x, kernel)


def convolve_gradients(rng, x, axis):
    function, kernel = _convolution(rng, x)
    y, pull_back = jax.vjp(function, x % 3, kernel)
    by_image, by_kernel = pull_back(y % 3)
    return by_image + (by_kernel % 7).sum()


def _indices(rng, x, axis):
    n = x.shape[axis]
    indices = jnp.array([rng.randrange(-n, n + 2) for _ in range(rng.choice([5, 12]))])
    return (slice(None),) * axis + (indices,)


def look_up(rng, x, axis):
    return x.at[_indices(rng, x, axis)].get(mode="clip")


def scatter(rng, x, axis):
    place = x.at[_indices(rng, x, axis)]
    return rng.choice([place.add, place.max])(place.get(mode="clip") + 1, mode="drop")


def take_along(rng, x, axis):
    return jnp.take_along_axis(x, (7 * x).astype(int) % x.shape[axis], axis)


def reduce(rng, x, axis):
    op = rng.choice([jnp.sum, jnp.max, jnp.argmax, jnp.argmin])
    return x - op(x, axis, keepdims=True) % 5


def scan(rng, x, axis):
    return rng.choice([lax.cumsum, lax.cummax])(x, axis, reverse=rng.random() < 0.5)


def associative_scan(rng, x, axis):
    return lax.associative_scan(jnp.maximum, x, axis=axis)


def top_k(rng, x, axis):
    values, positions = lax.top_k(x.T if axis == 0 else x, min(rng.choice([1, 7]), x.shape[axis]))
    return values + positions


def sort(rng, x, axis):
    return jnp.sort(x, axis)


def product(rng, x, axis):
    x = x % 3
    return x.T @ x if axis == 0 else x @ integers(rng, (x.shape[1], 12), 1)


def reshape(rng, x, axis):
    return x.reshape(x.shape[::-1]) if axis == 0 else jnp.roll(x, 5).T


STEPS = [
    *(take_slice, take_slice, pad, pad_by_mode, roll, concatenate, flip, update_slice),
    *(dynamic_slice, dynamic_update, pool, pool_gradient, convolve, convolve_gradients, look_up),
    *(scatter, take_along, reduce, scan, associative_scan, top_k, sort, product, reshape),
]


class Program:
    def __init__(self, seed, side=24):
        rng = random.Random(seed)
        self.seed = seed
        self.mesh_shape = rng.choice(MESHES)
        self.spec = rng.choice(SPECS)
        self.steps = [(rng.choice(STEPS), rng.randrange(2)) for _ in range(3)]
        self.constraint = rng.choice([None, None, rng.choice(SPECS)])
        self.argument = integers(rng, (side * rng.choice([1, 2]), side))

    def __str__(self):
        steps = ", ".join(f"{step.__name__}({axis})" for step, axis in self.steps)
        return f"seed {self.seed}: {steps} on {self.mesh_shape} as {self.spec}, {self.constraint}"

    def _apply(self, mesh, x):
        rng = random.Random(self.seed)
        for number, (step, axis) in enumerate(self.steps):
            x = step(rng, x, axis)
            if number == 0 and mesh and self.constraint:
                x = lax.with_sharding_constraint(x, NamedSharding(mesh, self.constraint))
        return x

    def run_whole(self, platform):
        argument = jax.device_put(self.argument, jax.devices(platform)[0])
        return np.asarray(jax.jit(lambda x: self._apply(None, x))(argument))

    def run_sharded(self, platform):
        """The result, and the compiled program."""
        devices = jax.devices(platform)[: math.prod(self.mesh_shape)]
        mesh = Mesh(np.reshape(devices, self.mesh_shape), ("x", "y"))
        argument = jax.device_put(self.argument, NamedSharding(mesh, self.spec))
        compiled = jax.jit(lambda x: self._apply(mesh, x)).lower(argument).compile()
        return np.asarray(compiled(argument)), compiled


def compare(first, count, side=96):
    """Prints each program that is wrong or far worse than XLA's, and the geometric means."""
    ratios = []
    for seed in range(first, first + count):
        program = Program(seed, side)
        got, ours = program.run_sharded("tenon_cpu")
        want, theirs = program.run_sharded("cpu")
        if not np.array_equal(got, want):
            is_right = np.array_equal(got, program.run_whole("cpu"))
            print("XLA's" if is_right else "Tenon's", "result is wrong for", program)
        row = program.argument[0].nbytes  # Keeps small counts from making large ratios.
        moved, held = ((f(ours) + row) / (f(theirs) + row) for f in (bytes_moved, bytes_held))
        if max(moved, held) > 2:
            print(f"moves {moved:.2f} and holds {held:.2f} times XLA's bytes:", program, flush=True)
        ratios.append((moved, held))
    moved, held = np.exp(np.log(ratios).mean(0))
    print(f"over {count} programs Tenon moves {moved:.2f} and holds {held:.2f} times XLA's bytes")


if __name__ == "__main__":
    jax.config.update("jax_platforms", "tenon_cpu,cpu")
    jax.config.update("jax_num_cpu_devices", 8)
    compare(*map(int, sys.argv[1:]))
