"""A = [speech groups | noise groups], and its file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from asrdenoise.analysis import BAND_COUNTS, BIN_HZ, BUILTIN_FOLDER, FRAME_RATE, Bands
from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.guide import Guide
from asrdenoise.io.store import load_store, save_store
from asrdenoise.solvers.protocol import Basis

FORMAT_VERSION = 2
# The Gram matrix of this many atoms takes 1 GB.
MAX_ATOMS = 16_000
# Noise is slightly cheaper than speech, so that what either could explain is removed.
NOISE_PENALTY = 0.8
_FEATURES = {"values": "mel magnitudes", "bin_hz": BIN_HZ, "frame_rate": FRAME_RATE}


@dataclass(frozen=True)
class Group:
    """A run of atoms: one word, speaker, cluster or kind of noise."""

    name: str
    kind: Literal["speech", "noise"]
    size: int


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Non-negative unit atoms, each a window of mel magnitudes divided by ``band_scale``."""

    atoms: Floats  # (atoms, frames, bands), in the order of ``groups``
    groups: tuple[Group, ...]
    bands: Bands
    band_scale: Floats  # (bands,), each band's RMS over the training speech
    # Networks that were trained along with the atoms: their arrays, by name.
    models: Mapping[str, Mapping[str, NDArray[Any]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        count = BAND_COUNTS.get(self.sample_rate)
        requirements = {
            "bands for 8 or 16 kHz": len(self.bands) == count and self.band_scale.shape == (count,),
            "atoms of (atoms, frames, bands)": self.atoms.shape[2:] == (count,),
            "groups that add up to its atoms": sum(g.size for g in self.groups) == len(self.atoms)
            and all(g.size > 0 and g.kind in ("speech", "noise") for g in self.groups),
            "a speech group": any(group.kind == "speech" for group in self.groups),
            f"at most {MAX_ATOMS} atoms": len(self.atoms) <= MAX_ATOMS,
            "finite, non-negative values": (self.band_scale > 0).all()
            and all(
                np.isfinite(array).all() and (array >= 0).all()
                for array in (self.atoms, self.band_scale, self.bands.filters)
            ),
            "unit atoms": np.allclose(
                np.square(self.atoms).reshape(len(self.atoms), -1).sum(1), 1, 1e-2
            ),
        }
        for requirement, met in requirements.items():
            if not met:
                raise AsrDenoiseError(f"a dictionary needs {requirement}")

    @property
    def sample_rate(self) -> int:
        """8000 or 16000: twice the top of the band that the atoms cover."""
        return self.bands.sample_rate

    @property
    def window_frames(self) -> int:
        return int(self.atoms.shape[1])

    @cached_property
    def scaled_bands(self) -> Bands:
        """The filters that give magnitudes on the atoms' scale."""
        return Bands(self.bands.filters / self.band_scale[:, None])

    @cached_property
    def basis(self) -> Basis:
        """The atoms as solvers see them. Its Gram matrix is computed once."""
        labels = np.repeat(np.arange(len(self.groups)), [group.size for group in self.groups])
        noise = np.array([group.kind == "noise" for group in self.groups])[labels]
        weights = np.where(noise, NOISE_PENALTY, 1).astype(np.float32)
        rows = np.ascontiguousarray(self.atoms.reshape(len(labels), -1), np.float32)
        return Basis(rows, labels, noise, weights, self.models, rounded=True)

    @cached_property
    def guide(self) -> Guide | None:
        """The guide that was adapted to the same audio, if one was."""
        return Guide(self.models["guide"]) if "guide" in self.models else None

    def summary(self) -> str:
        count, frames, bands = self.atoms.shape
        noise = int(self.basis.background.sum())
        return (
            f"{count - noise} speech and {noise} noise atoms in {len(self.groups)} groups, of "
            f"{frames} frames by {bands} mel bands, for {self.sample_rate} Hz audio; "
            f"networks: {', '.join(self.models) or 'none'}"
        )

    def save(self, path: str | Path) -> None:
        """Write an ``.npz`` file of plain arrays."""
        header = {"features": _FEATURES, "groups": [asdict(group) for group in self.groups]}
        arrays = {"atoms": self.atoms, "filters": self.bands.filters, "band_scale": self.band_scale}
        for model, members in self.models.items():
            arrays |= {f"{model}/{name}": array for name, array in members.items()}
        save_store(path, "dictionary", FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Dictionary:
        header, arrays = load_store(path, "dictionary", FORMAT_VERSION)
        try:
            if header["features"] != _FEATURES:
                raise AsrDenoiseError("its feature settings are not this denoiser's")
            atoms, filters, band_scale = (
                arrays.pop(name).astype(np.float32) for name in ("atoms", "filters", "band_scale")
            )
            models: dict[str, dict[str, NDArray[Any]]] = {}
            for key, array in arrays.items():
                model, name = key.split("/", 1)
                models.setdefault(model, {})[name] = array
            groups = tuple(Group(**group) for group in header["groups"])
            dictionary = cls(atoms, groups, Bands(filters), band_scale, models)
            _ = dictionary.guide  # a damaged one is reported now, with the file's name
            return dictionary
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise AsrDenoiseError(
                f"{path} is not a usable dictionary ({error}); build it again"
            ) from error


@lru_cache
def builtin_dictionary(bandwidth: int) -> Dictionary:
    """The general dictionary for ``bandwidth``, 8000 or 16000."""
    if bandwidth not in BAND_COUNTS:
        raise AsrDenoiseError(f"no built-in dictionary for {bandwidth} Hz; use 8000 or 16000")
    return Dictionary.load(BUILTIN_FOLDER / f"dictionary-{bandwidth // 1000}k.npz")
