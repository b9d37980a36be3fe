"""One table of speeds, each as a ratio to a peer in the same run, on one core.

Peers get the same audio. Times are the best of a few calls, in CPU seconds. Memory is the peak of
what NumPy and Python allocate during a call, beyond the audio.
"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import kaldi_native_fbank
import numpy as np
import python_speech_features
import solvers
from noisereduce import reduce_noise
from sklearn.decomposition import MiniBatchNMF
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info, threadpool_limits

from asrdenoise import Clip, Denoiser, build_dictionary
from asrdenoise.analysis import spectrogram, standard_bands
from asrdenoise.evaluation.front_ends.peers import rnnoise
from asrdenoise.io.audio import find_audio, read_audio, resample, write_audio
from asrdenoise.solvers import NAMES
from asrdenoise.windows import Windows

LENGTHS = {"1 s": 1, "1 min": 60, "1 h": 3600}
# Slow peers take a time in proportion to the audio, so a part of a long input times them.
PEER_SECONDS = {"RNNoise": 20, "noisereduce": 300}
NOISEREDUCE_FILES = """
import sys, noisereduce, soundfile
for path in sys.argv[1:]:
    samples, rate = soundfile.read(path, dtype="float32")
    soundfile.write(path + ".aiff", noisereduce.reduce_noise(samples, rate, padding=2000), rate)
"""


class Row(NamedTuple):
    job: str
    ours: str
    peer: str
    theirs: str
    ratio: float
    megabytes: float | None = None


def cpu_seconds(call: Callable[[], object]) -> float:
    times = []
    while sum(times) < 0.6 and len(times) < 30:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def peak_megabytes(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def native_fbank(samples: np.ndarray, rate: int) -> np.ndarray:
    options = kaldi_native_fbank.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = rate, 0
    computer = kaldi_native_fbank.OnlineMfcc(options)
    computer.accept_waveform(rate, (samples * 32768).tolist())
    computer.input_finished()
    return np.array([computer.get_frame(index) for index in range(computer.num_frames_ready)])


def in_10_ms_chunks(denoiser: Denoiser, samples: np.ndarray, rate: int) -> None:
    stream = denoiser.stream(rate)
    for chunk in samples.reshape(-1, rate // 100):
        stream.push(chunk)
    stream.flush()


PEERS = {
    "RNNoise": rnnoise,
    "noisereduce": reduce_noise,
    # The settings that the Aurora recipe found best are also much faster than its defaults.
    "noisereduce, tuned": lambda x, rate: reduce_noise(
        x, rate, n_fft=rate * 32 // 1000, padding=2000
    ),
    "kaldi-native-fbank": native_fbank,
    "python_speech_features": python_speech_features.mfcc,
}


def audio_rows(material: np.ndarray, rate: int) -> Iterator[Row]:
    default, pure, plain = Denoiser(), Denoiser(guide=None), Denoiser(solver="none")
    gates = ["noisereduce", "noisereduce, tuned"]
    jobs = [
        ("features", default.features, ["RNNoise"], LENGTHS),
        ("features, no guide", pure.features, gates, LENGTHS),
        ("plain features", plain.features, list(PEERS)[3:], LENGTHS),
        ("enhance", default.enhance, ["RNNoise"], ["1 min"]),
        ("enhance, no guide", pure.enhance, gates[1:], ["1 min"]),
        ("stream of 10 ms chunks", partial(in_10_ms_chunks, default), ["RNNoise"], ["1 min"]),
    ]
    if rate == 8000:
        jobs += [
            (f"features, {name}", Denoiser(solver=name).features, ["RNNoise"], ["1 min"])
            for name in NAMES[1:]
        ]
    peer_speeds = {}
    for job, call, peers, lengths in jobs:
        call(material[:rate], rate)
        for length in lengths:
            samples = np.resize(material, LENGTHS[length] * rate)
            speed = LENGTHS[length] / cpu_seconds(partial(call, samples, rate))
            memory = peak_megabytes(partial(call, samples, rate))
            for peer in peers:
                seconds = min(LENGTHS[length], PEER_SECONDS.get(peer.split(",")[0], 600))
                if (peer, seconds) not in peer_speeds:
                    PEERS[peer](material[:rate], rate)
                    theirs = partial(PEERS[peer], samples[: seconds * rate], rate)
                    peer_speeds[peer, seconds] = seconds / cpu_seconds(theirs)
                other, name = peer_speeds[peer, seconds], f"{job}, {rate // 1000} kHz, {length}"
                yield Row(name, f"{speed:,.0f}x", peer, f"{other:,.0f}x", speed / other, memory)


def building_row(material: np.ndarray) -> Row:
    samples = np.resize(material, 1800 * 8000)
    build = partial(build_dictionary, [Clip(samples, 8000)], guide_steps=0)

    def one_nmf() -> None:
        magnitudes = standard_bands(8000)(spectrogram(samples, 8000, 8000))
        windows = Windows(hop=4).extract(magnitudes).reshape(-1, 460)
        MiniBatchNMF(448, init="random", beta_loss=1, max_iter=5, random_state=0).fit(
            windows + 1e-9
        )

    build()  # The first call compiles kernels, and takes too long to be repeated by the timer.
    ours, theirs = cpu_seconds(build), cpu_seconds(one_nmf)
    job, peer = "atoms from 30 min of speech", "scikit-learn's MiniBatchNMF, 5 epochs"
    return Row(job, f"{ours:.1f} s", peer, f"{theirs:.1f} s", theirs / ours, peak_megabytes(build))


def command_rows(material: np.ndarray) -> Iterator[Row]:
    def wall_seconds(*arguments: object) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [folder / "in" / f"{number}.wav" for number in range(500)]
        for path, samples in zip(files, np.resize(material, (500, 3 * 8000)), strict=True):
            write_audio(path, samples, 8000)
        denoise = ["-m", "asrdenoise", "denoise"]
        for job, ours, inputs, repeats in [
            ("the command, one 3 s file", [files[0], "-o", folder / "out.npy"], files[:1], 3),
            (
                "the command, 500 such files",
                [folder / "in", "-o", folder / "out", "-j", 1],
                files,
                1,
            ),
        ]:
            mine = min(wall_seconds(*denoise, *ours) for _ in range(repeats))
            other = min(wall_seconds("-c", NOISEREDUCE_FILES, *inputs) for _ in range(repeats))
            yield Row(job, f"{mine:.2f} s", "a noisereduce script", f"{other:.2f} s", other / mine)


def all_rows(audio: tuple[str, ...]) -> Iterator[Row]:
    recordings = [read_audio(path) for path in find_audio(audio)]
    material = {
        rate: np.concatenate([resample(*recording, rate) for recording in recordings])
        for rate in (8000, 16000)
    }
    for rate, samples in material.items():
        yield from audio_rows(samples, rate)
    yield building_row(material[8000])
    yield from command_rows(material[8000])
    with tempfile.TemporaryDirectory() as folder:
        write_audio(Path(folder) / "narrow.wav", material[8000], 8000)
        for job, ours, peer, theirs in solvers.rows([folder]):
            times = [f"{1e6 * seconds:,.0f} µs" for seconds in (ours, theirs)]
            yield Row(f"a window, {job}", times[0], peer, times[1], theirs / ours)


@click.command(help=f"{__doc__}\nAUDIO is noisy speech: files or folders. Default: data/noisy.wav.")
@click.argument("audio", nargs=-1)
def main(audio: tuple[str, ...]) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    click.echo(f"BLAS kernels: {', '.join(kernels)}. 'x' is times real time.\n")
    click.echo("| job | ours | peer | theirs | times faster | peak MB |")
    click.echo("| --- | --: | --- | --: | --: | --: |")
    with threadpool_limits(1):
        for *cells, ratio, megabytes in all_rows(audio or (solvers.DATA / "noisy.wav",)):
            memory = "" if megabytes is None else f"{megabytes:.0f}"
            click.echo(f"| {' | '.join(cells)} | {ratio:.2f} | {memory} |")


if __name__ == "__main__":
    main()
