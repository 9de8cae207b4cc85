"""NVIDIA's driver through ctypes, to see a card from outside the library. As a program, it fills the card."""

import ctypes
import os
import subprocess
import sys
import time
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p

OUT_OF_MEMORY = 2


def check(status):
    assert status == 0, f"the driver failed with code {status}"


class Driver:
    def __init__(self, ordinal):
        self.cuda = ctypes.CDLL("libcuda.so.1")
        device, self.context = ctypes.c_int(), c_void_p()
        check(self.cuda.cuInit(0))
        check(self.cuda.cuDeviceGet(byref(device), ordinal))
        check(self.cuda.cuDevicePrimaryCtxRetain(byref(self.context), device))

    def call(self, symbol, *arguments):
        check(self.cuda.cuCtxPushCurrent_v2(self.context))
        status = self.cuda[symbol](*arguments)
        check(self.cuda.cuCtxPopCurrent_v2(byref(c_void_p())))
        return status

    def free_bytes(self):
        free = c_size_t()
        check(self.call("cuMemGetInfo_v2", byref(free), byref(c_size_t())))
        return free.value

    def take_all(self):
        """Pairs of an address and a size, until not one more page can be had."""
        size = 1 << 36
        while size >= 2 << 20:
            address = c_uint64()
            status = self.call("cuMemAlloc_v2", byref(address), c_size_t(size))
            if status == OUT_OF_MEMORY:
                size //= 2
            else:
                check(status)
                yield address, size


class ProcessInfo(ctypes.Structure):
    _fields_ = (("pid", c_uint), ("used_bytes", c_uint64), ("instances", c_uint * 2))


class Management:
    """NVML, which is where nvidia-smi has its figures from."""

    def __init__(self):
        self.nvml, count = ctypes.CDLL("libnvidia-ml.so.1"), c_uint()
        if self.nvml.nvmlInit_v2() != 0 or self.nvml.nvmlDeviceGetCount_v2(byref(count)) != 0:
            raise OSError("NVML does not start")
        self.cards = [c_void_p() for _ in range(count.value)]
        for index, card in enumerate(self.cards):
            self.nvml.nvmlDeviceGetHandleByIndex_v2(index, byref(card))

    def own_bytes(self):
        """None where it does not tell, as in a container, whose process numbers it does not know."""
        for card in self.cards:
            processes, count = (ProcessInfo * 64)(), c_uint(64)
            if self.nvml.nvmlDeviceGetComputeRunningProcesses_v3(card, byref(count), processes) == 0:
                for process in processes[: count.value]:
                    if process.pid == os.getpid() and 0 < process.used_bytes < 1 << 60:
                        return process.used_bytes
        return None


class Rival:
    """Another process on the card. It ends when its input does."""

    def __init__(self, ordinal):
        command = [sys.executable, __file__, str(ordinal)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, request):
        print(request, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def fill(self):
        """Takes all that is free, and gives how many bytes that was."""
        return self.ask("fill")

    def release_in(self, seconds):
        self.ask(f"release {seconds}")

    def release(self):
        self.release_in(0)
        self.ask("answer")

    def close(self):
        self.process.communicate()


def serve(driver):
    held = []
    for line in sys.stdin:
        request, *delay = line.split()
        taken = list(driver.take_all()) if request == "fill" else []
        held += taken
        print(sum(size for _, size in taken), flush=True)
        if request == "release":
            time.sleep(float(*delay))
            while held:
                check(driver.call("cuMemFree_v2", held.pop()[0]))


if __name__ == "__main__":
    serve(Driver(int(sys.argv[1])))
