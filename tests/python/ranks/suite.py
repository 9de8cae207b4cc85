"""Runs many scenarios in one job. Each argument is a module, or one of its scenarios: `phases.nested`."""

import importlib
import sys

from scenario import RANK, join, report_success


def named(word):
    module, _, name = word.partition(".")
    members = vars(importlib.import_module(module))
    return [members[name]] if name else [member for member in members.values() if hasattr(member, "fits")]


world = join()
checks = [check for word in sys.argv[1:] for check in named(word) if check.fits(world)]
assert checks, "none of these scenarios fits this job"
for check in checks:
    try:
        check(world)
        world.barrier()
    except Exception as error:
        error.add_note(f"on rank {RANK} of {world.size}, in {check.__module__}.{check.__name__}")
        raise
report_success()
