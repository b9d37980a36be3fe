"""Keeping a stream's stages in step."""

import numpy as np

from asrdenoise.arrays import Floats


class Backlog:
    """Rows that wait, in order, for the results of a later stage."""

    def __init__(self) -> None:
        self._pieces: list[Floats] = []

    def push(self, rows: Floats) -> None:
        self._pieces.append(rows)

    def take(self, count: int) -> Floats:
        """The oldest ``count`` rows. Some must have been pushed since the last call."""
        rows = self._pieces[0] if len(self._pieces) == 1 else np.concatenate(self._pieces)
        self._pieces = [rows[count:]] if count < len(rows) else []
        return rows[:count]

    def exchange(self, rows: Floats, count: int) -> Floats:
        """:meth:`push`, then :meth:`take`."""
        self.push(rows)
        return self.take(count)
