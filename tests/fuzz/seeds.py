"""The inputs that each fuzzer starts from, all made from the project's own tests."""

import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.lib import _jax, xla_client
from jax.interpreters import mlir
from jax.sharding import AbstractMesh, AxisType, NamedSharding, PartitionSpec
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "random_programs"))
import program as random_programs  # noqa: E402

jax.config.update("jax_enable_x64", True)

MOST_BYTES = 6000
VERSIONS = ["0.9.0", "1.0.0", "1.8.0", stablehlo.get_current_version()]


def tested_programs(build):
    """What the op tests run."""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"TENON_TEST_SEEDS": folder}
        subprocess.run(
            [build / "tests/ops/ops_test"], env=variables, capture_output=True, check=True
        )
        yield from (file.read_text() for file in sorted(Path(folder).iterdir()))


def sharded_programs():
    mesh = AbstractMesh((2, 2), ("a", "b"), (AxisType.Auto,) * 2)
    specs = [PartitionSpec("a", "b"), PartitionSpec(("b", "a")), PartitionSpec(None, "a")]
    summed = jax.shard_map(
        lambda x: jax.lax.psum(x, "a"),
        mesh=mesh,
        in_specs=specs[0],
        out_specs=PartitionSpec(None, "b"),
    )
    functions = [
        lambda x: x @ x.T,
        lambda x: jnp.cumsum(x.reshape(4, 16), 1)[:, 1:9],
        lambda x: jnp.sort(x)[jnp.array([1, 0])].max(0),
        lambda x: jax.lax.with_sharding_constraint(jnp.pad(x, 2), NamedSharding(mesh, specs[1])),
        summed,
    ]
    for function in functions:
        for spec in specs:
            x = jax.ShapeDtypeStruct((8, 8), np.float32, sharding=NamedSharding(mesh, spec))
            yield jax.jit(function).trace(x).lower(lowering_platforms=("tenon_cpu",)).as_text()


def texts(build):
    yield from (file.read_text() for file in (TESTS / "stablehlo/programs").glob("*.mlir"))
    yield from tested_programs(build)
    yield from sharded_programs()
    for seed in range(150):
        yield str(random_programs.lower(random_programs.generate(seed, 2000)).module)


def as_bytecode(text, version):
    """None if MLIR does not take the text, or that version lacks one of its ops."""
    with mlir.make_ir_context() as context:
        context.attach_diagnostic_handler(lambda _: True)
        try:
            module = ir.Module.parse(text)
            return stablehlo.serialize_portable_artifact(module, version, allow_other_dialects=True)
        except (ir.MLIRError, ValueError):
            return None


def as_hlo(program):
    """None if XLA cannot write it. Its converter aborts on some programs that are not JAX's."""
    if "jit_" not in program:
        return None
    try:
        module = _jax.mlir.mlir_module_to_xla_computation(program, False, True)
    except _jax.JaxRuntimeError:
        return None
    return module.as_serialized_hlo_module_proto()


def compile_options():
    for replicas, partitions in [(1, 1), (2, 1), (2, 4)]:
        options = xla_client.CompileOptions()
        options.num_replicas, options.num_partitions = replicas, partitions
        ids = np.arange(replicas * partitions).reshape(replicas, partitions)
        options.device_assignment = xla_client.DeviceAssignment.create(ids)
        options.executable_build_options.allow_spmd_sharding_propagation_to_output = [True, False]
        yield options.SerializeAsString()


def executables():
    """Without their checksums."""
    yield (TESTS / "runtime/saved/format1.bin").read_bytes()[:-8]
    client = jax.devices("tenon_cpu")[0].client
    devices = xla_client.DeviceList(tuple(client.devices()))
    for seed in range(20):
        module = random_programs.lower(random_programs.generate(seed, 2000)).module
        saved = client.serialize_executable(
            client.compile_and_load(module, devices, xla_client.CompileOptions())
        )
        yield saved[saved.index(b"TENONEXE") : -8]


def manifests():
    yield from (file.read_bytes() for file in TESTS.parent.glob("plugins/*/*.json"))
    yield (
        b'\xef\xbb\xbf{"name": "a", /* b */ "library_path": "../c.so",\r\n"priority": -1, // d\n'
        b'"create_options": {"e": 1, "f": [2, 3], "g": 0.5, "h": true, "i": "\\u00e9"}}'
    )


def arrays():
    for dtype in ["?", ">i2", "u8", "f2", ">f8", "c8", jnp.bfloat16]:
        for shape, version in [
            ((), (1, 0)),
            ((2, 3), (2, 0)),
            ((2, 0, 2), (3, 0)),
            ((2, 2, 2), None),
        ]:
            file = io.BytesIO()
            np.lib.format.write_array(file, np.ones(shape, dtype, order="F"), version)
            yield file.getvalue()


def archives():
    for save in (np.savez, np.savez_compressed):
        file = io.BytesIO()
        save(file, np.arange(3), np.ones((2, 2), "f4"))
        yield file.getvalue()


def make(build):
    """The seeds of each target."""
    programs = [text for text in texts(build) if len(text) <= MOST_BYTES]
    bytecode = [
        as_bytecode(text, VERSIONS[i % len(VERSIONS)]) or as_bytecode(text, VERSIONS[-1])
        for i, text in enumerate(programs)
    ]
    bytecode += [file.read_bytes() for file in (TESTS / "stablehlo/programs").glob("*.mlirbc")]
    return {
        "bytecode": list(filter(None, bytecode)),
        "text": [text.encode() for text in programs],
        "hlo": list(filter(None, map(as_hlo, programs))),
        "options": list(compile_options()),
        "executable": list(executables()),
        "manifest": list(manifests()),
        "npy": list(arrays()),
        "npz": list(archives()),
    }
