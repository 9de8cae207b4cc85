"""The sample sort, in which a rank signals itself on entering a function: RANK SIGNAL FUNCTION ARGS..."""

import os
import runpy
import signal
import sys
from pathlib import Path

rank, name, function = sys.argv[1:4]
del sys.argv[1:4]
main = runpy.run_path(str(Path(__file__).resolve().parents[3] / "examples/sample_sort/sample_sort.py"))[
    "main"
]
if os.environ["PHALANX_RANK"] == rank:
    main.__globals__[function] = lambda *_: os.kill(os.getpid(), signal.Signals[name])
sys.exit(main())
