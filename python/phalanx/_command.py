"""The `phalanx` command of a wheel: it becomes the native program, and tells it where pip's packages are."""

import os
import signal
import sys

from phalanx import _core


def main() -> None:
    packages = os.path.dirname(os.path.dirname(_core.__file__))
    program = os.path.join(packages, "phalanx.libs", "phalanx")
    folders = [*os.environ.get("PHALANX_PACKAGE_PATH", "").split(os.pathsep), packages, *sys.path]
    os.environ["PHALANX_PACKAGE_PATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
    # Python ignores these two, and the ranks would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [program, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"phalanx: cannot run {program}: {error.strerror}; install the package again")
