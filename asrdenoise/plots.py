"""Pictures of a denoising and of a dictionary."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from asrdenoise.analysis import FRAME_RATE, Bands, bandwidth_of, spectrogram, standard_bands
from asrdenoise.arrays import Floats
from asrdenoise.denoiser import Denoiser
from asrdenoise.dictionary import Dictionary
from asrdenoise.io.atomic import atomic_path
from asrdenoise.recombine import Recombiner, combination_weights
from asrdenoise.samples import checked_samples
from asrdenoise.windows import Windows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Words cannot be told apart in a longer picture.
MAX_SECONDS = 30
_RANGE_DB = 55
_SHOWN_GROUPS, _SHOWN_ATOMS = 32, 16


def plot_denoising(denoiser: Denoiser, samples: ArrayLike, rate: int, path: str | Path) -> None:
    """Draw the noisy spectrogram, the fit's speech and noise, the result and the groups at work."""
    mono = checked_samples(np.asarray(samples)[: MAX_SECONDS * rate]).mean(axis=1)
    batches: list[tuple[Floats, Floats, Floats]] = []
    highest_hz = denoiser.feature_config(rate).high_hz
    estimator = denoiser.estimator(rate, highest_hz, lambda *batch: batches.append(batch))
    bands = estimator.bands if estimator else standard_bands(bandwidth_of(highest_hz))
    spectra = spectrogram(mono, rate, bands.sample_rate)
    noisy = bands(spectra)
    if estimator is None:
        figure = _figure(10, 2.6)
        _draw_bands(figure, [figure.subplots()], {"Input (no denoising)": noisy}, bands)
        _save(figure, path)
        return

    gains = estimator.push(spectra[:, None], last=True)
    dictionary = denoiser.dictionary_for(rate, highest_hz)
    windows = Windows(dictionary.window_frames, denoiser.settings.hop)
    coefficients, speech, noise = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    panels = {
        "Noisy input": noisy,
        "Speech estimate": _merged(speech, windows, len(noisy)) * dictionary.band_scale,
        "Noise estimate": _merged(noise, windows, len(noisy)) * dictionary.band_scale,
        "Result": noisy * gains,
    }
    figure = _figure(10, 9.5)
    *axes, activity = figure.subplots(5, sharex=True, height_ratios=[1, 1, 1, 1, 1.9])
    _draw_bands(figure, axes, panels, bands)
    _draw_activity(figure, activity, dictionary, coefficients, windows)
    activity.set(xlim=(0, len(noisy) / FRAME_RATE), xlabel="Time (s)")
    _save(figure, path)


def plot_dictionary(dictionary: Dictionary, path: str | Path) -> None:
    """Draw a row of atoms for each group: time runs across an atom, and frequency up it."""
    starts = np.cumsum([0, *(group.size for group in dictionary.groups)])
    shown = np.unique(np.linspace(0, len(dictionary.groups) - 1, _SHOWN_GROUPS).round()).astype(int)
    _, frames, bands = dictionary.atoms.shape
    tiles = np.full((len(shown), bands + 2, _SHOWN_ATOMS, frames + 2), np.nan)
    for row, group in enumerate(shown):
        atoms = dictionary.atoms[starts[group] : starts[group + 1]][:_SHOWN_ATOMS]
        tiles[row, 1:-1, : len(atoms), 1:-1] = np.sqrt(atoms).transpose(2, 0, 1)[::-1]
    figure = _figure(10, 0.8 + 0.55 * len(shown))
    axis = figure.subplots()
    axis.imshow(tiles.reshape(len(shown) * (bands + 2), -1), cmap="magma", aspect="auto")
    groups = [dictionary.groups[index] for index in shown]
    labels = [f"{group.name} ({group.size} {group.kind})" for group in groups]
    axis.set_yticks((np.arange(len(shown)) + 0.5) * (bands + 2), labels, parse_math=False)
    title = f"The first atoms of {len(shown)} of {len(dictionary.groups)} groups"
    axis.set(xticks=[], title=title, frame_on=False)
    _save(figure, path)


def _merged(parts: Floats, windows: Windows, frames: int) -> Floats:
    parts = parts.reshape(len(parts), windows.length, -1)
    taper, _ = combination_weights("coupled", windows, 0)
    return Recombiner(windows, taper, 0.0, parts.shape[2]).push(parts, frames, last=True)


def _draw_bands(figure: Figure, axes: list[Axes], panels: dict[str, Floats], bands: Bands) -> None:
    import librosa.display

    peak = max(float(next(iter(panels.values())).max()), 1e-20)
    ticks = np.arange(2, len(bands), 6)
    for axis, (title, magnitudes) in zip(axes, panels.items(), strict=True):
        mesh = librosa.display.specshow(
            librosa.amplitude_to_db(magnitudes.T / peak, top_db=None),
            x_coords=np.arange(len(magnitudes) + 1) / FRAME_RATE,
            y_coords=np.arange(len(bands) + 1) - 0.5,
            x_axis="s",
            ax=axis,
            cmap="magma",
            vmin=-_RANGE_DB,
            vmax=0,
        )
        axis.set_yticks(ticks, [f"{hertz / 1000:.1f}" for hertz in bands.centres[ticks]])
        axis.set(title=title, xlabel="", ylabel="kHz")
    figure.colorbar(mesh, ax=axes, label="dB", aspect=12 * len(axes), pad=0.01)


def _draw_activity(
    figure: Figure, axis: Axes, dictionary: Dictionary, coefficients: Floats, windows: Windows
) -> None:
    starts = np.cumsum([0, *(group.size for group in dictionary.groups)])
    activity = np.add.reduceat(np.abs(coefficients), starts, axis=1)
    names = [*(group.name for group in dictionary.groups), "this recording's noise"]
    shown = np.sort(np.argsort(-activity.sum(axis=0))[:20])
    first_edge = windows.length / 2 - windows.lead - windows.hop / 2
    edges = (first_edge + np.arange(len(activity) + 1) * windows.hop) / FRAME_RATE
    mesh = axis.pcolormesh(edges, np.arange(len(shown) + 1), activity[:, shown].T, cmap="viridis")
    labels = [names[index] for index in shown]
    axis.set_yticks(np.arange(len(shown)) + 0.5, labels, parse_math=False, fontsize=7)
    axis.set_title("Activity of the groups")
    axis.invert_yaxis()
    figure.colorbar(mesh, ax=axis, label="sum of coefficients", aspect=20, pad=0.01)


def _figure(width: float, height: float) -> Figure:
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def _save(figure: Figure, path: str | Path) -> None:
    with atomic_path(path) as partial:
        figure.savefig(partial, format=Path(path).suffix[1:] or "png", dpi=90)
