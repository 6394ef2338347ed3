"""Input past a limit is refused by name, by a process that may not take 2 GiB."""

import subprocess

import pytest

import deep_programs


def iota(shape):
    array = f"tensor<{shape}xf32>"
    body = f"%x = stablehlo.iota dim = 0 : {array} return %x : {array}"
    return f"func.func @main() -> {array} {{ {body} }}"


PROGRAMS = {
    "the limit is 256": deep_programs.branches(10_000)[0],
    "nested": "#a = " + "[" * 10_000_000,
    "the limit is 4096": deep_programs.calls(20_000)[0],
    "the limit is 64": "func.func @main(%x: tensor<" + "1x" * 1_000_000 + "f32>) { return }",
    "too large for any memory": iota("1073741824x1073741824"),
    "expand past the limit": "!a0 = i1\n"
    + "".join(f"!a{i + 1} = tuple<!a{i}, !a{i}>\n" for i in range(99)),
}


def refusal(arguments, folder):
    command = f"ulimit -v {2 << 20} && exec tenon {arguments}"
    result = subprocess.run(
        command, shell=True, cwd=folder, capture_output=True, text=True, timeout=100, check=False
    )
    assert result.returncode == 1
    return result.stderr


@pytest.mark.parametrize("message", PROGRAMS)
def test_a_program_past_a_limit(message, tmp_path):
    (tmp_path / "program.mlir").write_text(PROGRAMS[message])
    assert message in refusal("check -p cpu program.mlir", tmp_path)


@pytest.mark.parametrize(
    ("name", "arguments"), [("huge.mlir", "-p cpu huge.mlir"), ("huge.json", "-p ./huge.json -")]
)
def test_a_file_past_a_limit(name, arguments, tmp_path):
    with (tmp_path / name).open("w") as file:
        file.truncate(3 << 30)
    assert "limit" in refusal(f"check {arguments}", tmp_path)


def test_an_array_past_the_memory(tmp_path):
    (tmp_path / "program.mlir").write_text(iota(4_000_000_000))
    assert "cannot allocate 14.9 GiB" in refusal("run -p cpu program.mlir", tmp_path)
