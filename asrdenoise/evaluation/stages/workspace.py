"""Where stages keep their files, and how the missing ones get made.

A file's name holds a digest of everything it was made from, the names of earlier stages' files
included. So a file that exists is up to date, and one change renews all that follows from it.
"""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from asrdenoise.evaluation.fingerprints import digest
from asrdenoise.io.atomic import atomic_path


class Job(NamedTuple):
    """``write(path)`` makes the file."""

    path: Path
    write: Callable[[Path], None]


@dataclass(frozen=True)
class Workspace:
    """A folder for the stages' files. ``jobs`` is the number of processes; -1 uses all cores."""

    folder: Path
    jobs: int = -1

    def path(self, stage: str, label: str, slot: str, *inputs: object) -> Path:
        """Name the file made from ``inputs``. Once made, it replaces others in the same slot."""
        label = re.sub(r"[^\w-]", "_", label)[:80]
        return self.folder.resolve() / stage / label / f"{slot}.{digest(label, slot, inputs)}.npz"

    def make(self, jobs: Sequence[Job], description: str, *, threaded: bool = False) -> list[Path]:
        """Run the jobs whose files are missing, side by side, and return the files of all.

        Small matrix products only lose by threads, so BLAS gets them only if ``threaded``.
        """
        missing = list({job.path: job for job in jobs if not _is_done(job.path)}.values())
        if missing:
            processes = self.jobs if len(missing) > 1 else 1
            parallel = Parallel(processes, return_as="generator_unordered", batch_size=1)
            finished = parallel(delayed(_run)(job, threaded) for job in missing)
            for _ in tqdm(finished, description, len(missing), unit="job", mininterval=1):
                pass
        return [job.path for job in jobs]


def seconds_spent(paths: Iterable[Path]) -> float:
    """Return the CPU seconds that these files took to make, in whichever run that was."""
    return sum(float(_receipt(path).read_text()) for path in set(paths))


def save_arrays(path: Path, **arrays: Any) -> None:
    """Write arrays uncompressed: features hardly shrink, and take longer to pack than make."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_array(path: Path, name: str) -> NDArray[Any]:
    with np.load(path, allow_pickle=False) as members:
        array: NDArray[Any] = members[name]
    return array


def _receipt(path: Path) -> Path:
    return path.with_suffix(".seconds")


def _is_done(path: Path) -> bool:
    return path.exists() and _receipt(path).exists()


def _run(job: Job, threaded: bool) -> None:
    # Children do not count: an idle worker that ends meanwhile would add all its earlier jobs.
    start = time.process_time()
    with threadpool_limits(None if threaded else 1):
        job.write(job.path)
    with atomic_path(_receipt(job.path)) as partial:
        partial.write_text(f"{time.process_time() - start:.3f}\n")
    slot = job.path.name.partition(".")[0]
    for other in job.path.parent.glob(f"{slot}.*"):
        if other.stem != job.path.stem:
            other.unlink(missing_ok=True)
