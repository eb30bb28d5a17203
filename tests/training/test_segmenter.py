import numpy as np
import pytest

from pix2g_kg.structure.segmentation import learned
from pix2g_kg.structure.segmentation.encoding import fold
from tests.conftest import unavailable

try:
    import torch

    from training.building import KINDS
    from training.fitting import fit
    from training.samples import DIVIDE, DOORWAY, HEADS, ROOM, WALL, Sampler
    from training.segmenter import Segmenter, channel_table, write_weights
except ImportError:
    torch = None


@pytest.fixture(autouse=True)
def training_extra():
    if torch is None:
        unavailable("needs pix2g-kg[training]")


def test_generated_buildings_repeat_and_their_answers_are_consistent():
    for kind in KINDS:
        code, target = Sampler(None)(kind, 1)[0]
        assert np.array_equal(code, Sampler(None)(kind, 1)[0][0])
        room, divide, wall, doorway = (target & bit != 0 for bit in (ROOM, DIVIDE, WALL, DOORWAY))
        assert room.any() and doorway.any() and wall.any()
        assert not (room & wall & ~divide).any() and divide[doorway].all()


def test_the_exported_network_gives_each_cell_the_trained_one_s_belief(tmp_path, monkeypatch):
    torch.manual_seed(0)
    model, code = Segmenter().eval(), np.random.default_rng(0).integers(2**15, size=(64, 96), dtype=np.uint16)
    write_weights(model, tmp_path / "rooms.onnx", code[None])
    monkeypatch.setattr(learned, "WEIGHTS", tmp_path / "rooms.onnx")
    logits = model(torch.from_numpy(channel_table()[fold(code)]).flatten(2)[None])
    expected = logits[0].sigmoid().detach().numpy().reshape(4, HEADS, 32, 48).transpose(1, 2, 3, 0) * 255
    assert np.abs(fold(learned.run_network(code, [0, 0])) - expected).max() < 2


def test_fitting_learns_and_continues_from_its_checkpoint(tmp_path):
    torch.manual_seed(0)
    model, images, seen = torch.nn.Conv2d(1, 1, 3, padding=1), torch.randn(4, 1, 8, 8), []

    def loss_at(step):
        seen.append(step)
        return (model(images) - images).square().mean()

    fit(model, loss_at, 100, tmp_path / "run.pt", rate=0.03)
    fit(model, loss_at, 400, tmp_path / "run.pt", rate=0.03)
    assert seen == list(range(400))
    assert loss_at(0) < 0.01
