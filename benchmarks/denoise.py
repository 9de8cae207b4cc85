"""Gives the frame rate of the denoising example on 1080p 4:2:0 video, from a file to nowhere."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

WIDTH, HEIGHT = 1920, 1080


def write_video(file: Path, frames: int) -> None:
    """Waves with noise. The filter's work does not depend on the picture."""
    waves = 128 + 80 * np.sin(np.arange(WIDTH * HEIGHT * 3 // 2) / 37)
    samples = (waves + np.random.default_rng(0).normal(0, 10, waves.size)).clip(0, 255).astype(np.uint8)
    with file.open("wb") as out:
        out.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F30:1 C420jpeg\n".encode())
        for _ in range(frames):
            out.write(b"FRAME\n" + samples.tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the example.")
    parser.add_argument("--bin-dir", type=Path, default=Path("build/dev/bin"), help="where the example is")
    parser.add_argument("--device", default="cuda", help="a device, such as cuda, vulkan or cpu")
    parser.add_argument("--frames", type=int, default=200, help="frames in a run; a CPU needs only a few")
    parser.add_argument("--runs", type=int, default=3, help="the median of so many runs is given")
    options, others = parser.parse_known_args()
    if min(options.frames, options.runs) < 1:
        parser.error("--frames and --runs must be positive")
    program = options.bin_dir / "denoise"
    if not program.is_file():
        parser.error(f"{program} does not exist; build the examples, or pass --bin-dir")

    rates = []
    with tempfile.TemporaryDirectory() as scratch:
        video = Path(scratch, "video.y4m")
        write_video(video, options.frames)
        for _ in range(options.runs):
            command = [program, video, os.devnull, "--device", options.device, *others]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            total = re.search(rf"wrote {options.frames} frames? in .* s, (\S+) frames/s", result.stderr)
            if result.returncode != 0 or not total:
                sys.exit(result.stderr.strip())
            rates.append(float(total[1]))
    (device,) = re.findall(rf"^{WIDTH}x{HEIGHT} .*", result.stderr, re.MULTILINE)
    print(f"{device}: {statistics.median(rates):.2f} frames/s, from {min(rates):.2f} to {max(rates):.2f}")


if __name__ == "__main__":
    main()
