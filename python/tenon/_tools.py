"""The commands that a wheel installs. Each hands over to the program of the same name."""

import os
import sys
from typing import NoReturn

from tenon._loader import PREFIX


def devices() -> NoReturn:
    _become("devices")


def tenon() -> NoReturn:
    _become("tenon")


def _become(name: str) -> NoReturn:
    os.execv(PREFIX / "bin" / name, [name, *sys.argv[1:]])
