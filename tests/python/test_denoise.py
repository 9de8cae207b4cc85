"""The denoising example, against a plain NumPy filter and on a real photograph."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_sample_image


def reference(plane, sigma=10, patch=7, search=15):
    """Non-local means by its definition, in float64."""
    height, width = plane.shape
    padded = np.pad(plane.astype(np.float64), patch // 2 + search // 2, mode="edge")
    patches = sliding_window_view(padded, (patch, patch))
    own = patches[search // 2 :, search // 2 :][:height, :width]
    total = weights = 0
    for dy, dx in np.ndindex(search, search):
        other = patches[dy : dy + height, dx : dx + width]
        distance = ((own - other) ** 2).mean(axis=(2, 3))
        weight = np.exp(-np.maximum(distance - 2 * sigma**2, 0) / (0.8 * sigma) ** 2)
        total, weights = total + weight * other[:, :, patch // 2, patch // 2], weights + weight
    return total / weights


def photograph(name, height, width):
    grey = load_sample_image(name) @ [0.299, 0.587, 0.114]
    return grey[150 : 150 + height, 200 : 200 + width].round().astype(np.uint8)


def with_noise(plane, sigma=10, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, plane.shape)
    return (plane + noise).round().clip(0, 255).astype(np.uint8)


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((a.astype(np.float64) - b) ** 2))


def mono(*planes):
    height, width = planes[0].shape
    return f"YUV4MPEG2 W{width} H{height} Cmono\n".encode() + b"".join(
        b"FRAME\n" + p.tobytes() for p in planes
    )


@pytest.fixture
def denoise(bin_dir, tmp_path):
    def run(stream, *words, device="cpu", stdout=subprocess.PIPE):
        command = [bin_dir / "denoise", "--device", str(device), *map(str, words)]
        return subprocess.run(
            command,
            input=stream,
            stdout=stdout,
            stderr=subprocess.PIPE,
            cwd=tmp_path,
            timeout=120,
            check=False,
        )

    return run


def last_plane(result, shape):
    assert result.returncode == 0, result.stderr
    return np.frombuffer(result.stdout[-shape[0] * shape[1] :], np.uint8).reshape(shape)


def assert_close(got, expected):
    """Rounding may go the other way only next to a tie, which is well within one level."""
    assert np.abs(got - expected).max() <= 0.51


def assert_refused(result, cause):
    assert result.returncode == 1
    assert re.search(f"^denoise: .*{cause}", result.stderr.decode(), re.MULTILINE), result.stderr


@pytest.mark.parametrize(
    ("shape", "sigma", "patch", "search"), [((67, 115), 10, 7, 15), ((33, 57), 25, 9, 21), ((2, 3), 40, 1, 3)]
)
def test_it_matches_the_definition(denoise, device, shape, sigma, patch, search):
    noisy = with_noise(photograph("china.jpg", *shape), sigma)
    result = denoise(mono(noisy), "--sigma", sigma, "--patch", patch, "--search", search, device=device)
    assert_close(last_plane(result, shape), reference(noisy, sigma, patch, search))
    assert f"{shape[1]}x{shape[0]} mono on {device} (" in result.stderr.decode()


@pytest.mark.parametrize(("name", "gain"), [("china.jpg", 4), ("flower.jpg", 5)])
def test_it_raises_the_psnr_of_a_noisy_photograph(denoise, device, name, gain):
    clean = photograph(name, 128, 224)
    noisy = with_noise(clean, 20)
    filtered = last_plane(denoise(mono(noisy), "-s", 20, device=device), clean.shape)
    assert psnr(filtered, clean) > psnr(noisy, clean) + gain


@pytest.mark.parametrize(
    ("colours", "chroma"), [("", (4, 7)), (" C420mpeg2", (4, 7)), (" C422", (7, 7)), (" C444", (7, 13))]
)
def test_each_plane_of_each_frame_is_filtered_and_the_parameters_stay(
    denoise, device, tmp_path, colours, chroma
):
    header = f"YUV4MPEG2 W13 H7 F30000:1001 It A1:1{colours} XCOLORRANGE=FULL\n".encode()
    parts = [header]
    for frame, line in enumerate([b"FRAME\n", b"FRAME Itpp Xa=b\n", b"FRAME\n"]):
        shapes = enumerate([(7, 13), chroma, chroma])
        parts += [
            line,
            *(with_noise(np.full(shape, 60 * (i + 1)), seed=3 * frame + i) for i, shape in shapes),
        ]
    (tmp_path / "in.y4m").write_bytes(b"".join(map(bytes, parts)))
    result = denoise(b"", "in.y4m", "out.y4m", "--search", 5, device=device)
    assert result.returncode == 0, result.stderr
    assert re.search(r"frame 1 of 3, .*wrote 3 frames in .* frames/s", result.stderr.decode(), re.DOTALL)
    with (tmp_path / "out.y4m").open("rb") as out:
        for part in parts:
            got = out.read(len(bytes(part)))
            if isinstance(part, bytes):
                assert got == part
            else:
                assert_close(np.frombuffer(got, np.uint8).reshape(part.shape), reference(part, search=5))
        assert out.read() == b""


FLAT = np.full((3, 4), 9, np.uint8)


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        (b"FRAME\n12345", "cut off in frame 3, after 5 of 12 bytes"),
        (b"FRA", "cut off in frame 3"),
        (b"FRAMES\n" + bytes(12), "frame 3 does not start with FRAME"),
        (b"FRAME " + b"x" * 5000, "frame 3 has a line of more than 4096 bytes"),
    ],
    ids=["samples", "line", "tag", "long"],
)
def test_a_damaged_stream_keeps_its_whole_frames(denoise, tail, cause):
    result = denoise(mono(FLAT, FLAT) + tail)
    assert_refused(result, cause)
    assert result.stdout == mono(FLAT, FLAT)


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        (b"", "it is empty"),
        (b"\x00\x00\x00 ftypisom", "does not start with YUV4MPEG2; convert"),
        (b"YUV4MPEG2 W4 H3", "cut off in the header"),
        (b"YUV4MPEG2 W4\n", "lacks the width"),
        (b"YUV4MPEG2 W4 H3\r\n", "carriage return"),
        (b"YUV4MPEG2 W0 H3\n", '"W0"'),
        (b"YUV4MPEG2 W4x H3\n", '"W4x"'),
        (b"YUV4MPEG2 W4 H99999999999999999999\n", "from 1 to 16384"),
        (b"YUV4MPEG2 W4 H3 C420p10\n", '"420p10" is not 8-bit'),
        (b"YUV4MPEG2 W4 H3 C444alpha\n", '"444alpha" is not 8-bit'),
    ],
)
def test_a_bad_header_leaves_the_output_alone(denoise, tmp_path, stream, cause):
    (tmp_path / "out.y4m").write_text("old")
    assert_refused(denoise(stream, "-", "out.y4m"), cause)
    assert (tmp_path / "out.y4m").read_text() == "old"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.y4m"], "missing.y4m: No such file"),
        (["."], "Is a directory"),
        (["in.y4m", "./in.y4m"], "overwrite the input"),
        (["in.y4m", "no/out.y4m"], "no/out.y4m: No such file"),
        (["--patch", 4], "must be odd"),
        (["--patch", "08"], "must be odd"),
        (["--sigma", "nan"], "--sigma must be"),
        (["--device", "abacus"], "abacus"),
    ],
)
def test_bad_arguments_are_refused(denoise, tmp_path, words, cause):
    (tmp_path / "in.y4m").write_bytes(mono(FLAT))
    assert_refused(denoise(mono(FLAT), *words), cause)
    assert (tmp_path / "in.y4m").read_bytes() == mono(FLAT)


def test_a_stream_may_have_no_frames(denoise):
    result = denoise(b"YUV4MPEG2 W16384 H16384\n")
    assert (result.returncode, result.stdout) == (0, b"YUV4MPEG2 W16384 H16384\n")


def test_a_closed_pipe_is_no_crash(denoise):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        assert_refused(denoise(mono(FLAT), stdout=pipe), "its reader has closed it")


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_it_works_between_two_ffmpegs(denoise):
    def ffmpeg(words, stream=b""):
        return subprocess.check_output(["ffmpeg", "-v", "error", *words.split(), "-"], input=stream)

    video = ffmpeg("-f lavfi -i testsrc=size=65x37 -frames:v 3 -pix_fmt yuv420p -f yuv4mpegpipe")
    before, after = (
        np.frombuffer(ffmpeg("-i - -f rawvideo", stream), np.uint8)
        .reshape(3, -1)[2, : 65 * 37]
        .reshape(37, 65)
        for stream in (video, denoise(video).stdout)
    )
    assert_close(after, reference(before))
