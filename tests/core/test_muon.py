import pytest

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_steps_equal_those_of_pytorchs_muon(shape, precision):
    from asrdenoise.guide.muon import Muon

    start, *gradients = torch.randn(6, *shape, generator=torch.Generator().manual_seed(0))
    weights, expected = (torch.nn.Parameter(start.clone()) for _ in range(2))
    ours = Muon(weights, getattr(torch, precision))
    theirs = torch.optim.Muon([expected], 0.1, weight_decay=0.03, adjust_lr_fn="match_rms_adamw")
    for gradient in gradients:
        weights.grad, expected.grad = gradient.clone(), gradient.clone()
        ours.step(0.1)
        theirs.step()
    assert (weights - expected).norm() < 0.03 * (expected - start).norm()
