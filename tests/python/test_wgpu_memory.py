"""A device that the driver itself finds full."""

import pytest


def test_a_refusal_of_the_driver_leaves_the_device_usable(device, run_python):
    if "llvmpipe" not in device.name:
        pytest.skip("needs lavapipe, whose memory is that of the process")
    source = """
        import resource
        px.eval(px.ones(2**22))
        px.synchronize()
        with open("/proc/self/statm") as file:
            addresses = int(file.read().split()[0]) * resource.getpagesize()
        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (addresses + 80 * 2**20, limits[1]))
        x = px.ones(30 * 2**20)
        try:
            px.eval(x)
        except px.OutOfMemory as error:
            print(error.requested_bytes >> 20)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        px.eval(x)
        print(x[-1].item())
    """
    assert run_python(source, PHALANX_DEVICE=str(device)).split() == ["120", "1.0"]
