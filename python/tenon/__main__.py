"""Runs an unchanged program with Tenon in place of one of JAX's own back ends."""

import argparse
import os
import sys
from typing import NoReturn

from tenon import _profile, _stand_in, platforms


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m tenon",
        usage="%(prog)s [--platform P] [--profile] (SCRIPT | -m MODULE | -c CODE) [ARGS...]",
        description=__doc__,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--platform",
        metavar="P",
        default=_stand_in.requested() or "cpu",
        help="the back end to replace: cpu, cuda or rocm (default: TENON_REPLACE, or cpu)",
    )
    parser.add_argument(
        "--profile",
        action="store_true",
        help="end with a table of where time and memory went, on standard error",
    )
    return parser


def _program(arguments: list[str]) -> list[str]:
    """What follows our own options, which is for Python to read."""
    while arguments and arguments[0].startswith(("--", "-h")):
        arguments = arguments[2 if arguments[0] == "--platform" else 1 :]
    return arguments


def _interpreter_options() -> list[str]:
    """Those that came before `-m tenon`, which may also be spelled `-mtenon` or `-um tenon`."""
    *options, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    switches = last.rpartition("mtenon")[0] or options.pop().removesuffix("m")
    return options if switches == "-" else [*options, switches]


def main() -> NoReturn:
    """Starts Python afresh, so that the program sees nothing of this module."""
    parser = _parser()
    program = _program(sys.argv[1:])
    options = parser.parse_args(sys.argv[1 : len(sys.argv) - len(program)])
    if not program:
        parser.error("name a script, or a module after -m")
    try:
        _stand_in.request(_stand_in.backend_for(options.platform, platforms()))
    except ValueError as error:
        parser.error(str(error))
    if options.profile:
        _profile.request()
    os.execv(sys.executable, [sys.executable, *_interpreter_options(), *program])


if __name__ == "__main__":
    main()
