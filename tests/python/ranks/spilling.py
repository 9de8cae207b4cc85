"""Collectives on arrays that do not all fit, while another thread keeps the device short of memory."""

import contextlib
import threading

import numpy as np

import phalanx as px

MIB = 1 << 20

world = px.dist.init(timeout=100)
memory = px.default_device().memory
memory.set_budget(40 * MIB)
memory.set_spill(256 * MIB)
done = threading.Event()


def crowd():
    while not done.wait(0.002):
        with contextlib.suppress(px.BudgetExceeded):
            px.eval(px.arange(3 * MIB, dtype=px.int32) + 1)


host = np.arange(MIB, dtype="int32")
arrays = [px.asarray(host + i * world.rank) for i in range(12)]
thread = threading.Thread(target=crowd)
thread.start()
try:
    sums = [world.all_reduce_sum(x) for x in arrays]
finally:
    done.set()
    thread.join()
for i, total in enumerate(sums):
    np.testing.assert_array_equal(total, host * world.size + i * sum(range(world.size)))
assert memory.stats().spilled_bytes > 0
assert memory.stats().peak_bytes <= 40 * MIB
