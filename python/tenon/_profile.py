"""Ends a process with the table of where its time and memory went."""

import atexit
import os
import sys
from collections.abc import Callable, Iterable

from tenon._plugin_api import PluginApi

_VARIABLE = "TENON_PROFILE"


def request() -> None:
    """Holds for child processes too."""
    os.environ[_VARIABLE] = "1"


def is_requested() -> bool:
    return os.environ.get(_VARIABLE, "") not in ("", "0")


def start_if_requested(apis: Iterable[PluginApi]) -> None:
    if is_requested():
        atexit.register(_report, os.getpid(), [api.start_profile() for api in apis])


def _report(process: int, finishers: Iterable[Callable[[], bytes]]) -> None:
    if os.getpid() != process:  # A forked child inherits the handler, but not the profile.
        return
    sys.stdout.flush()
    for finish in finishers:
        # A plugin that has done no work sends nothing, and one of an earlier release a trace.
        if (table := finish()).startswith(b"Profile of "):
            print(table.decode(errors="replace"), end="", file=sys.stderr)
