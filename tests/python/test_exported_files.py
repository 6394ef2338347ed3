"""`tenon run` on programs and arrays as exporters save them."""

import subprocess
import zipfile

import numpy as np
import pytest

WEIGHTS = """
module @exported {
  func.func @forward(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<1x3xf32>, tensor<2xi1>) {
    %w = stablehlo.constant dense_resource<torch_tensor_3_torch.float32> : tensor<3xf32>
    %row = "stablehlo.constant"() <{value = dense_resource<torch_tensor_3_torch.float32>
                                    : tensor<1x3xf32>}> : () -> tensor<1x3xf32>
    %mask = arith.constant dense_resource<"layer 0/mask"> : tensor<2xi1>
    %y = call @scale(%w, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    return %y, %row, %mask : tensor<3xf32>, tensor<1x3xf32>, tensor<2xi1>
  }
  func.func private @scale(%w: tensor<3xf32>, %x: tensor<3xf32>) -> tensor<3xf32> {
    %half = arith.constant dense<0.5> : tensor<3xf32>
    %0 = stablehlo.multiply %w, %x : tensor<3xf32>
    %1 = stablehlo.multiply %0, %half : tensor<3xf32>
    return %1 : tensor<3xf32>
  }
}

{-#
  external_resources: { mlir_reproducer: { pipeline: "builtin.module(cse)", verify_each: true } },
  dialect_resources: {
    builtin: {
      torch_tensor_3_torch.float32: "0x040000000000803F0000004000004040",
      "layer 0/mask": "0x010000000001"
    }
  }
#-}
"""

SIGNATURES = """
func.func @main() -> tensor<i32> {
  %one = stablehlo.constant dense<1> : tensor<i32>
  return %one : tensor<i32>
}
func.func @twice() -> tensor<i32> {
  %one = call @main() : () -> tensor<i32>
  %two = stablehlo.add %one, %one : tensor<i32>
  return %two : tensor<i32>
}
"""

COUNT = 12
TYPES = ", ".join(["tensor<1xi32>"] * COUNT)
PARAMETERS = ", ".join(f"%a{i}: tensor<1xi32>" for i in range(COUNT))
JOIN = f"""
func.func @main({PARAMETERS}) -> tensor<{COUNT}xi32> {{
  %all = stablehlo.concatenate {", ".join(f"%a{i}" for i in range(COUNT))}, dim = 0
      : ({TYPES}) -> tensor<{COUNT}xi32>
  return %all : tensor<{COUNT}xi32>
}}
"""
ARRAYS = [np.int32([i]) for i in range(COUNT)]
JOINED = [str(list(range(COUNT)))]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The values that a program's text prints, or else the error."""
    monkeypatch.chdir(tmp_path)

    def run_text(text, *flags):
        command = ["tenon", "run", "-", "--platform", "cpu", *flags]
        done = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
        assert done.returncode == (1 if done.stderr else 0)
        return done.stderr or done.stdout.splitlines()[1::2]

    return run_text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_weights_in_resources_and_the_only_public_function(run, newline):
    np.save("x.npy", np.float32([2, 4, 6]))
    values = run(WEIGHTS.replace("\n", newline), "--input", "x.npy")
    assert values == ["[1, 4, 9]", "[[1, 2, 3]]", "[false, true]"]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("00004040", "", "has 8 bytes after its alignment; tensor<3xf32> takes 12"),
        ("00004040", "0000404Z", "pairs of hexadecimal digits"),
        ('"layer 0/mask":', "other:", "line 7:43: the text has no data for the resource `layer 0"),
        ('"layer 0/mask":', "torch_tensor_3_torch.float32:", "is given twice"),
        ("private ", "", "any of @forward, @scale could be its entry"),
    ],
)
def test_a_fault_in_an_export_is_named(run, old, new, error):
    assert error in run(WEIGHTS.replace(old, new))


def test_any_function_can_be_the_entry(run):
    unsupported = "func.func @unused(%x: tensor<?xf32>) { return }"
    assert run(SIGNATURES) == ["1"]
    assert run(SIGNATURES + unsupported, "--function", "twice") == ["2"]
    assert run(SIGNATURES + unsupported, "--function", "@main") == ["1"]
    assert "no function named @thrice; it has @main, @twice" in run(SIGNATURES, "-f", "thrice")


def test_several_modules_are_refused_by_name(run):
    first, second = (f"module @{name} {{ {SIGNATURES} }}" for name in ("encode", "decode"))
    assert run(f"module {{ {first} }}") == ["1"]
    for text in (f"{first}\n// -----\n{second}", f"module {{ {first} {second} }}"):
        assert "holds 2 modules (@encode, @decode)" in run(text)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_its_arrays_in_order(run, save):
    save("numbered.npz", *ARRAYS)
    assert run(JOIN, "--input", "numbered.npz") == JOINED
    np.save("first.npy", ARRAYS[0])
    save("named.npz", **{f"layer{COUNT - i}/w": ARRAYS[i] for i in range(1, COUNT)})
    assert run(JOIN, "--input", "first.npy", "--input", "named.npz") == JOINED


def test_an_archive_that_was_packed_again_keeps_numpys_order(run, monkeypatch):
    np.savez("saved.npz", *ARRAYS)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)  # As in an archive of more than 4 GiB.
    with zipfile.ZipFile("saved.npz") as saved, zipfile.ZipFile("again.npz", "w") as again:
        again.mkdir("inputs")
        for name in sorted(saved.namelist()):
            again.writestr(f"inputs/{name}", saved.read(name), zipfile.ZIP_DEFLATED)
            again.writestr(f"__MACOSX/inputs/._{name}", "notes")
    assert run(JOIN, "--input", "again.npz") == JOINED


def test_a_faulty_archive_is_refused(run, tmp_path):
    np.savez("whole.npz", *ARRAYS)
    whole = (tmp_path / "whole.npz").read_bytes()
    for damaged in (whole[:-30], whole.replace(b"<i4", b"<u4", 1)):
        (tmp_path / "damaged.npz").write_bytes(damaged)
        assert "damaged.npz: the archive is damaged" in run(JOIN, "--input", "damaged.npz")
    np.savez("objects.npz", config=np.array({}))
    assert "objects.npz: config.npy: the dtype 'O'" in run(JOIN, "--input", "objects.npz")
