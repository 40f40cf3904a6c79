"""The commands that pip installs. Each becomes the program itself."""

import os
import signal
import sys
from typing import NoReturn

from .program import path_of


def main(name: str = "funnel") -> NoReturn:
    # Python ignores these, and the program and all that it starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(path_of(name), [name, *sys.argv[1:]])


def gpu_check() -> NoReturn:
    main("funnel-gpu-check")


if __name__ == "__main__":
    main()
