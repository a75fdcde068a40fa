import numpy as np
import pytest

import seqcert as sc
from seqcert import train

from support import DEMO_NET, IID

X = np.random.default_rng(0).integers(5, size=(400, 3))
Y = (X[:, 0] > 2).astype(int)


def build(seed, width=4, activation="GELU"):
    """With a frozen table and buffers, which differ by seed."""
    import torch
    from torch import nn

    torch.manual_seed(seed)
    table, norm = nn.Embedding.from_pretrained(torch.randn(5, 2)), nn.BatchNorm1d(width)
    norm.running_mean.normal_()
    hidden = nn.Linear(6, width), norm, getattr(nn, activation)()
    return nn.Sequential(table, nn.Flatten(), *hidden, nn.Linear(width, 2))


def saved(path, prior="learned"):
    trained = train.fit_module(build(0), X, Y, dependence=IID, prior=prior, effort=0.01, draws=800)
    sc.save(trained.model, path)
    return trained


@pytest.mark.parametrize("prior", ["learned", "data-free"])
def test_a_saved_module_is_the_certified_model(prior, tmp_path):
    trained, fresh = saved(tmp_path / "model.safetensors", prior), build(1)
    model = train.load_module(tmp_path / "model.safetensors", fresh)
    result = sc.check(trained.certificate, model, X, Y)
    assert result.passed and result.from_scratch
    assert (model.scores(X, seed=3) == trained.model.scores(X, seed=3)).all()
    assert (fresh[0].weight == build(1)[0].weight).all()
    sc.save(model, tmp_path / "again.safetensors")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


def test_another_module_or_file_is_refused(tmp_path):
    saved(path := tmp_path / "model.safetensors")
    with pytest.raises(sc.InputError, match=r"differs from the saved one in .*2\.bias"):
        train.load_module(path, build(0, width=5))
    with pytest.raises(sc.InputError, match="other layers or settings"):
        train.load_module(path, build(0, activation="ReLU"))
    with pytest.raises(sc.InputError, match="Pass a torch module"):
        train.load_module(path, None)
    with pytest.raises(sc.InputError, match="load_module"):
        sc.load(path)
    with pytest.raises(sc.InputError, match="no saved result of fit_module"):
        train.load_module(DEMO_NET, build(0))
