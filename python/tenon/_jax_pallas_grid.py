"""Runs a Pallas kernel over its grid: independent axes as batch axes, and the others as loops.

The arrays are the kernel's inputs, outputs and scratch; an input and the output that aliases it are
one array. Only arrays that the kernel writes are carried by the loops.
"""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax._src.pallas import core as pallas_core
from jax._src.pallas.primitives import uninitialized_value

from tenon._jax_pallas_body import Body

# A batch of grid points may hold a value of this size, or of the largest operand's if that is more.
_BATCH_BYTES = 16 << 20
# For each of a CPU's cores: what stays in its cache from one step of a loop to the next.
_CACHED_BYTES = 256 << 10

# By the number of the array.
_Arrays = dict[int, Any]


@dataclasses.dataclass(frozen=True)
class _Window:
    """The block of an array that one of the kernel's references stands for."""

    array: int
    mapping: Any  # Pallas's BlockMapping.
    is_written: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return pallas_core._get_block_shape(self.mapping.block_shape)

    @property
    def padding(self) -> list[tuple[int, int]]:
        return [getattr(dim, "padding", (0, 0)) for dim in self.mapping.block_shape]

    def tiling(self, axis: int) -> tuple[int, int] | None:
        """The dimension along which point i of a grid axis has block i, and the blocks' size."""
        index_map = getattr(self.mapping.index_map_jaxpr, "jaxpr", self.mapping.index_map_jaxpr)
        for dim, index in enumerate(index_map.outvars):
            is_blocked = not isinstance(self.mapping.block_shape[dim], pallas_core.Element)
            if is_blocked and index is index_map.invars[axis]:
                return dim, self.shape[dim]
        return None


@dataclasses.dataclass(frozen=True)
class _Batch:
    """A grid axis whose points run `width` at a time."""

    axis: int
    width: int
    tilings: Mapping[int, tuple[int, int]]  # Of the arrays that are cut along it.


def run_call(
    *operands: Any,
    on_cpu: bool,
    jaxpr: Any,
    grid_mapping: Any,
    input_output_aliases: Iterable[tuple[int, int]],
    compiler_params: Any,
    **_: Any,
) -> list[Any]:
    """Computes the results of a `pallas_call`."""
    rest = iter(jax.device_put(operands, jax.memory.Space.Device))
    sizes = [next(rest) if pallas_core.is_dynamic_dim(n) else n for n in grid_mapping.grid]
    scalars = [next(rest) for _ in range(grid_mapping.num_index_operands)]
    body = Body(jaxpr, grid_mapping)
    windows = _make_windows(grid_mapping, input_output_aliases, body.written)
    with grid_mapping.trace_env():
        arrays = _make_arrays(list(rest), windows)
        grid = _Grid(sizes, grid_mapping, body, scalars, windows, on_cpu)
        arrays |= grid.run(arrays, getattr(compiler_params, "dimension_semantics", None) or ())
    return [_unpad(arrays[window.array], window) for window in windows[grid_mapping.num_inputs :]]


def _make_windows(
    grid_mapping: Any, aliases: Iterable[tuple[int, int]], written: set[int]
) -> list[_Window]:
    scalars, inputs = grid_mapping.num_index_operands, grid_mapping.num_inputs
    shared = {inputs + output: operand - scalars for operand, output in aliases}
    return [
        _Window(shared.get(number, number), mapping, scalars + number in written)
        for number, mapping in enumerate(grid_mapping.block_mappings)
    ]


def _make_arrays(inputs: Sequence[Any], windows: Sequence[_Window]) -> _Arrays:
    """Padded, so that no block overhangs its array."""
    arrays = dict(enumerate(inputs))
    for number, window in enumerate(windows):
        aval = window.mapping.array_aval
        if window.array not in arrays:
            arrays[window.array] = uninitialized_value(aval.shape, aval.dtype)
        if window.array != number and any(map(any, window.padding + windows[window.array].padding)):
            raise NotImplementedError("A Pallas output that aliases an input cannot have padding.")
        arrays[window.array] = _pad(arrays[window.array], window)
    return arrays


def _pad(array: Any, window: _Window) -> Any:
    amounts = [
        (low, high + -(low + size + high) % block, 0)
        for size, block, (low, high) in zip(array.shape, window.shape, window.padding, strict=True)
    ]
    if not any(map(any, amounts)):
        return array
    return lax.pad(array, uninitialized_value((), array.dtype), amounts)


def _unpad(array: Any, window: _Window) -> Any:
    shape, low = window.mapping.array_aval.shape, [low for low, _ in window.padding]
    return lax.slice(array, low, [start + size for start, size in zip(low, shape, strict=True)])


class _Grid:
    def __init__(
        self,
        sizes: Sequence[Any],
        mapping: Any,
        body: Body,
        scalars: Sequence[Any],
        windows: Sequence[_Window],
        on_cpu: bool,
    ) -> None:
        self._on_cpu = on_cpu
        self._sizes = sizes
        self._mapping = mapping
        self._body = body
        self._scalars = scalars
        self._windows = windows
        self._scratch = range(len(windows), len(windows) + len(body.scratch_avals))
        self._results = {window.array for window in windows if window.is_written}
        self._blank = self._results - set(range(mapping.num_inputs))  # They alias no input.

    def run(self, arrays: _Arrays, semantics: Sequence[Any]) -> _Arrays:
        """Returns the arrays that the kernel writes."""
        batches = self._plan_batches(arrays, self._independent_axes(semantics))
        return self._run_batches(batches, {}, arrays)

    def _tilings(self, axis: int, arrays: _Arrays) -> dict[int, tuple[int, int]]:
        """For each array whose windows agree on a tiling that has a block for every point."""
        found = {}
        for number, array in arrays.items():
            tiling, *others = {w.tiling(axis) for w in self._windows if w.array == number}
            if tiling and not others and self._sizes[axis] * tiling[1] <= array.shape[tiling[0]]:
                found[number] = tiling
        return found

    def _independent_axes(self, semantics: Sequence[Any]) -> list[int]:
        """Those along which scratch carries nothing. Blocks that are written must differ too."""
        if not self._body.is_batchable():
            return []
        axes = list(range(len(self._sizes)))
        if self._scratch:
            declared = iter(str(getattr(kind, "value", kind)) for kind in semantics)
            for axis in range(len(self._sizes)):
                if axis not in self._mapping.vmapped_dims and next(declared, "") != "parallel":
                    del axes[axis:]
        return [axis for axis in axes if isinstance(self._sizes[axis], int) and self._sizes[axis]]

    def _plan_batches(self, arrays: _Arrays, axes: Sequence[int]) -> list[_Batch]:
        """The last axes are batched first, as far as memory allows."""
        tilings = {axis: self._tilings(axis, arrays) for axis in axes}
        axes = [axis for axis in axes if self._results <= tilings[axis].keys()]
        if self._on_cpu and self._loops_within(axes):
            # Rows come first here, since a product packs its other factor once for all of them.
            widths = self._widths(axes, _CACHED_BYTES * (os.cpu_count() or 1))
        else:
            largest = max((a.size * a.dtype.itemsize for a in arrays.values()), default=0)
            widths = self._widths(axes[::-1], max(_BATCH_BYTES, largest))
        return [_Batch(axis, widths[axis], tilings[axis]) for axis in axes]

    def _loops_within(self, batched: Sequence[int]) -> bool:
        """Whether another axis comes back to each batch's blocks, step after step."""
        others = (size for axis, size in enumerate(self._sizes) if axis not in batched)
        return any(not isinstance(size, int) or size > 1 for size in others)

    def _widths(self, axes: Sequence[int], budget: int) -> dict[int, int]:
        """Batches each axis in turn, while the largest value stays within `budget` bytes."""
        room = max(1, budget // max(1, self._body.largest_value_bytes()))
        widths = {}
        for axis in axes:
            size = self._sizes[axis]
            widths[axis] = next(n for n in range(min(size, room), 0, -1) if size % n == 0)
            room //= widths[axis]
        return widths

    def _run_batches(
        self, batches: Sequence[_Batch], point: dict[int, Any], arrays: _Arrays
    ) -> _Arrays:
        if not batches:
            blank = [uninitialized_value(a.shape, a.dtype) for a in self._body.scratch_avals]
            written = self._run_loops(point, arrays | dict(zip(self._scratch, blank, strict=True)))
            return {number: written[number] for number in self._results}
        batch = batches[0]

        def step(count: Any, written: _Arrays) -> _Arrays:
            return self._run_batch(batches, count * batch.width, point, arrays | written)

        written = {number: arrays[number] for number in self._results}
        return _repeat(self._sizes[batch.axis] // batch.width, step, written)

    def _run_batch(
        self, batches: Sequence[_Batch], first: Any, point: dict[int, Any], arrays: _Arrays
    ) -> _Arrays:
        """Runs the points of the first batched axis from `first` on."""
        batch = batches[0]
        dims = {number: dim for number, (dim, _) in batch.tilings.items()}
        cut = {}
        for number, (dim, size) in batch.tilings.items():
            part = _slice(arrays[number], {dim: first * size}, {dim: batch.width * size})
            if number in self._blank:  # No other batch has touched this part.
                part = uninitialized_value(part.shape, part.dtype)
            cut[number] = part.reshape(*part.shape[:dim], batch.width, size, *part.shape[dim + 1 :])

        def run_point(index: Any, blocks: _Arrays) -> _Arrays:
            return self._run_batches(batches[1:], point | {batch.axis: index}, arrays | blocks)

        run_points = jax.vmap(run_point, (0, dims), {n: dims[n] for n in self._results})
        written = {}
        for number, blocks in run_points(first + lax.iota("int32", batch.width), cut).items():
            dim, size = batch.tilings[number]
            part = lax.collapse(blocks, dim, dim + 2)
            written[number] = _update(arrays[number], part, {dim: first * size})
        return written

    def _run_loops(self, point: dict[int, Any], arrays: _Arrays) -> _Arrays:
        """Loops over the axes that `point` lacks. Returns the results and the scratch."""
        axis = next((axis for axis in range(len(self._sizes)) if axis not in point), None)
        if axis is None:
            return self._run_point([point[axis] for axis in sorted(point)], arrays)

        def step(index: Any, written: _Arrays) -> _Arrays:
            return self._run_loops(point | {axis: index}, arrays | written)

        written = {number: arrays[number] for number in (*self._results, *self._scratch)}
        return _repeat(self._sizes[axis], step, written)

    def _run_point(self, point: Sequence[Any], arrays: _Arrays) -> _Arrays:
        place = self._place_seen_by_kernel(point)
        with pallas_core.grid_env(place):
            starts = [
                dict(enumerate(w.mapping.compute_start_indices_interpret(point, *self._scalars)))
                for w in self._windows
            ]
        blocks = [
            _slice(arrays[w.array], start, dict(enumerate(w.shape))).reshape(
                w.mapping.block_aval.shape
            )
            for w, start in zip(self._windows, starts, strict=True)
        ]
        scratch = [arrays[number] for number in self._scratch]
        after = self._body(place, [*self._scalars, *blocks, *scratch])[len(self._scalars) :]

        written = {number: arrays[number] for number in self._results}
        for window, start, block in zip(self._windows, starts, after, strict=False):
            if window.is_written:
                whole = written[window.array]
                written[window.array] = _update(whole, block.reshape(window.shape), start)
        return written | {number: after[number] for number in self._scratch}

    def _place_seen_by_kernel(self, point: Sequence[Any]) -> Any:
        """A kernel knows nothing of the axes that a vmap of the call has added."""
        if self._mapping.local_grid_env is not None:
            return self._mapping.local_grid_env(point, self._sizes)
        axes = [axis for axis in range(len(point)) if axis not in self._mapping.vmapped_dims]
        return tuple(pallas_core.GridAxis(point[axis], self._sizes[axis]) for axis in axes)


def _repeat(count: Any, step: Any, state: _Arrays) -> _Arrays:
    if isinstance(count, int) and count == 1:
        return step(jnp.int32(0), state)
    return lax.fori_loop(jnp.int32(0), jnp.int32(count), step, state)


def _start(array: Any, shape: Sequence[int], starts: Mapping[int, Any]) -> list[Any]:
    """A dimension that a batch has cut down to its block starts at 0."""
    return [jnp.int32(0 if n == array.shape[dim] else starts[dim]) for dim, n in enumerate(shape)]


def _slice(array: Any, starts: Mapping[int, Any], sizes: Mapping[int, int]) -> Any:
    shape = tuple(sizes.get(dim, whole) for dim, whole in enumerate(array.shape))
    if shape == array.shape:
        return array
    return lax.dynamic_slice(
        array, _start(array, shape, starts), shape, allow_negative_indices=False
    )


def _update(array: Any, part: Any, starts: Mapping[int, Any]) -> Any:
    if part.shape == array.shape:
        return part
    start = _start(array, part.shape, starts)
    return lax.dynamic_update_slice(array, part, start, allow_negative_indices=False)
