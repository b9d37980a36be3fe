"""Model-labelled phones for the recordings whose text is known, by forced alignment."""

import re
from functools import cache

import numpy as np
from pocketsphinx import Decoder
from sources import RATE, Recording

from asrdenoise.analysis import FRAME_RATE
from asrdenoise.guide.mixtures import PAUSE, UNKNOWN
from asrdenoise.io.audio import to_int16

_VOWELS = "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW"
_CONSONANTS = "B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH"
_PHONES = f"{_VOWELS} {_CONSONANTS}".split()
_STATES_A_PHONE = 3
# The aligner needs a pause at each end, and one that is not digital silence.
_MARGIN_FRAMES, _HISS = 20, 3e-4


@cache
def _aligner() -> Decoder:
    return Decoder(lm=None, bestpath=False, loglevel="FATAL")


def aligned_states(recording: Recording) -> np.ndarray:
    """A state for every 10 ms. All are ``UNKNOWN`` where the text cannot be aligned."""
    aligner, words = _aligner(), re.findall(r"\w+", recording.text.lower())
    padded = np.pad(recording.samples, _MARGIN_FRAMES * RATE // FRAME_RATE)
    states = np.full(len(padded) * FRAME_RATE // RATE + 1, UNKNOWN)
    # A frame of the aligner is centred one frame after its start.
    unpadded = states[_MARGIN_FRAMES - 1 : -_MARGIN_FRAMES]
    if not words or not all(map(aligner.lookup_word, words)):
        return unpadded
    audio = to_int16(padded + np.random.default_rng(0).normal(0, _HISS, len(padded))).tobytes()

    def decode() -> None:
        aligner.start_utt()
        aligner.process_raw(audio, full_utt=True)
        aligner.end_utt()

    aligner.set_align_text(" ".join(words))
    decode()
    if aligner.hyp() is None:
        return unpadded
    aligner.set_alignment()
    decode()
    for word in aligner.get_alignment():
        for phone in word:
            for position, state in enumerate(phone):
                number = PAUSE
                if phone.name in _PHONES:
                    number += 1 + _STATES_A_PHONE * _PHONES.index(phone.name) + position
                states[state.start : state.start + state.duration] = number
    return unpadded
