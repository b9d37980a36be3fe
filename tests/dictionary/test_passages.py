from dataclasses import replace

import numpy as np
import pytest

from asrdenoise import Clip
from asrdenoise.dictionary.passages import frame_states, joined
from asrdenoise.dictionary.sampling import sample_pieces
from asrdenoise.guide.mixtures import PAUSE, UNKNOWN, Mixer

PITCHES = {"low": 500, "high": 2000}


def tone_words(rate, count=40):
    """A long recording of 0.3 s tones, as a clip for each."""
    samples, clips = np.zeros(count * rate // 2, np.float32), []
    for number in range(count):
        word, start = list(PITCHES)[number % 2], number / 2 + 0.1
        time = np.arange(round(0.3 * rate)) / rate
        samples[round(start * rate) :][: len(time)] = np.sin(2 * np.pi * PITCHES[word] * time) / 2
        clips.append(Clip(samples, rate, start, start + 0.3, word))
    return clips


def states_of(clips):
    pieces = sample_pieces(joined(clips), 100, np.random.default_rng(0))
    pieces = [piece.at_rate(8000) for piece in pieces]
    return [piece.samples for piece in pieces], frame_states(pieces, clips)


def test_words_of_one_recording_join_into_passages():
    words = [Clip("a.wav", None, *times, "word") for times in [(5, 6), (0, 1), (1.2, 2)]]
    passages = joined([*words, Clip("b.wav")])
    assert [(p.start, p.end, p.group) for p in passages] == [
        (0, 2, None),
        (5, 6, None),
        (0, None, None),
    ]


@pytest.mark.parametrize("rate", [8000, 44100])
def test_states_follow_their_words_through_cutting_and_mixing(rate, monkeypatch):
    monkeypatch.setattr("asrdenoise.guide.mixtures.reverberate", lambda track, *_: track)
    speech, states = states_of(tone_words(rate))
    assert len(speech) == 2
    mixer = Mixer(speech, {"recorded": speech}, 8000, 8000, states)
    assert mixer.state_count == 1 + 2 * 7
    batch = mixer.batch(30, 300, np.random.default_rng(0))
    levels = batch.clean.max(axis=2)
    sounding = levels > 0.05 * levels.max(axis=1, keepdims=True)
    assert np.mean(sounding == (batch.states != PAUSE)) > 0.93
    said = batch.states > PAUSE
    assert np.mean((batch.clean.argmax(axis=2) > 11)[said] == (batch.states > 7)[said]) > 0.99


def test_a_word_passes_through_its_states_in_order():
    first_word = states_of(tone_words(8000))[1][0][:50]
    assert list(dict.fromkeys(first_word)) == list(range(8))
    assert np.flatnonzero(first_word)[[0, -1]].tolist() == [10, 39]


def test_a_rare_word_is_unknown_and_not_a_pause():
    clips = tone_words(8000)
    clips[0] = replace(clips[0], group="rare")
    assert (states_of(clips)[1][0][10:40] == UNKNOWN).all()


def test_labels_that_are_mostly_rare_are_not_used():
    clips = tone_words(8000)
    clips[::2] = [replace(clip, group=f"word {clip.start}") for clip in clips[::2]]
    assert states_of(clips)[1] == []


@pytest.mark.parametrize("seconds", [None, 3])
def test_speakers_tell_nothing_of_what_is_said(seconds):
    clips = [Clip(np.ones(24000, np.float32), 8000, 0, seconds, "ann") for _ in range(20)]
    assert states_of(clips)[1] == []
