import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from asrdenoise import Denoiser
from asrdenoise.plots import plot_denoising

SLOW_IMPORTS = {
    "librosa",
    "matplotlib",
    "scipy.signal",
    "sklearn",
    "torch",
    "asrdenoise.evaluation",
}


def test_the_wheel_denoises_outside_the_checkout_without_slow_imports(root, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=root, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    program = (
        "import sys, asrdenoise.cli as cli;"
        "cli.main(sys.argv[1:], standalone_mode=False);"
        "print(cli.__file__, *sys.modules, sep='\\n')"
    )
    printed = subprocess.run(
        [sys.executable, "-c", program, "denoise", root / "data/noisy.wav", "-o", "out.npy"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        check=True,
        capture_output=True,
        text=True,
    ).stdout.splitlines()
    assert str(tmp_path / "site/asrdenoise/cli/__init__.py") in printed
    assert not SLOW_IMPORTS & set(printed)
    assert np.load(tmp_path / "out.npy").shape[1] == 13


@pytest.mark.parametrize("solver", ["en", "none"])
@pytest.mark.parametrize("size", [50, 8000])
def test_pictures_are_drawn(noisy, tmp_path, solver, size):
    plot_denoising(Denoiser(solver=solver), noisy[:size], 8000, tmp_path / "p.png")
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
