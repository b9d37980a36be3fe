import numpy as np
import pytest
import scipy.fft
from sklearn.mixture import GaussianMixture

from asrdenoise.features.postprocess import add_deltas

torch = pytest.importorskip("torch")
listener = pytest.importorskip("asrdenoise.guide.listener")


@pytest.fixture
def spoken():
    """Magnitudes that hold each of three spectra for ten frames at a time, and their states."""
    rng = np.random.default_rng(0)
    states = rng.integers(3, size=(20, 10)).repeat(10, axis=1)
    logs = rng.normal(0, 0.5, (3, 23))[states] + rng.normal(0, 0.5, (20, 100, 23))
    return torch.tensor(np.exp(logs)).float(), torch.tensor(states)


def test_scores_equal_scikit_learns(spoken, monkeypatch):
    monkeypatch.setattr(listener, "_VARIANCE_FLOOR", 0)
    magnitudes, states = spoken
    cepstra = scipy.fft.dct(np.log(magnitudes.numpy() + 0.02), norm="ortho")[:, :, :13]
    rows = np.concatenate([add_deltas(each - each.mean(axis=0)) for each in cepstra])
    rows = (rows / rows.std(axis=0, ddof=1)).astype(float)
    ours = listener.Listener(magnitudes, states, 3)(magnitudes).flatten(0, 1)
    for state in range(3):
        own = rows[states.flatten().numpy() == state]
        model = GaussianMixture(3, covariance_type="diag", reg_covar=1e-3, random_state=0)
        with pytest.warns(match="converge"):
            model.set_params(max_iter=10).fit(own)
        expected = 0.25 * model.score_samples(rows) + 0.5 * np.log(len(own) + 1)
        # The listener leaves out a constant that all states share.
        np.testing.assert_allclose(
            ours[:, state] - 0.25 * 19.5 * np.log(2 * np.pi), expected, atol=0.05
        )


def test_states_are_recognised_through_any_channel_and_unheard_ones_never(spoken):
    magnitudes, states = spoken
    scores = listener.Listener(magnitudes, states, 4)(magnitudes * torch.linspace(1, 9, 23))
    assert (scores.argmax(dim=2) == states).float().mean() > 0.85
    assert scores.isfinite().all()
    assert scores.argmax(dim=2).max() == 2


def test_the_objective_prefers_ideal_gains_and_skips_unknown_frames(clean, hiss):
    from asrdenoise.guide.mixtures import UNKNOWN, Mixer
    from asrdenoise.guide.objective import Objective
    from asrdenoise.guide.trainable import Outputs

    rng = np.random.default_rng(0)
    labels = np.minimum(np.arange(len(clean) // 80 + 1) // 10, 30)
    mixer = Mixer([clean], {"recorded": [hiss(len(clean), 0.1)]}, 8000, 8000, [labels])
    objective, batch = Objective(mixer, 60, rng), mixer.batch(16, 60, rng)
    unknown = batch._replace(states=np.full_like(batch.states, UNKNOWN))
    ideal = torch.tensor(np.minimum(batch.clean / (batch.noisy + 1e-9), 1))

    def cost_of_labels(gains):
        outputs, named = Outputs(gains, gains, None, []), torch.zeros(16, 30, 31)
        return objective(outputs, named, batch) - objective(outputs, named, unknown)

    assert 0 < cost_of_labels(ideal) < 0.9 * cost_of_labels(torch.ones_like(ideal))
