"""The files beside this one were written by earlier releases. Add to them; never rewrite them."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import seqcert as sc
from seqcert.automata import Proof, verify
from seqcert.certification.recheck import certificate_schema

from support import ROOT

HERE = Path(__file__).parent
SCHEMA = json.loads((ROOT / "docs/certificate.schema.json").read_text())


def test_the_published_schema_is_current():
    """Rewrite it with `make schema`."""
    assert certificate_schema() == SCHEMA


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("certificate_v*.json")), ids=lambda path: path.stem
)
def test_stored_certificates_open_whole_and_hold_up(path):
    stored, certificate = json.loads(path.read_text()), sc.Certificate.load(path)
    jsonschema.validate(stored, SCHEMA)
    assert sc.check(certificate) and json.loads(certificate.to_json()) == stored


@pytest.mark.parametrize("name", ["saturated", "quantised", "stochastic"])
def test_stored_models_give_their_stored_certificates(name):
    model, data = (
        sc.load(HERE / f"model_v1_{name}.safetensors"),
        sc.read_sequences(HERE / "words.npz"),
    )
    certificate = sc.Certificate.load(HERE / f"certificate_v1_{name}.json")
    assert sc.check(certificate, model, data) and np.mean(model.predict(data) == data.y.codes) > 0.9


def test_the_stored_proof_verifies():
    proof = Proof.load(HERE / "proof_v1.json")
    assert verify(sc.load(HERE / "model_v1_saturated.safetensors"), proof) >= 0


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("certificate_v1_estimate.json", sc.Certificate.load),
        ("proof_v1.json", Proof.load),
        ("model_v1_quantised.safetensors", sc.load),
    ],
)
def test_a_newer_version_asks_for_an_upgrade(name, load, tmp_path):
    start, rest = (HERE / name).read_bytes().split(b"format_version", 1)
    (tmp_path / name).write_bytes(start + b"format_version" + rest.replace(b"1", b"7", 1))
    with pytest.raises(sc.InputError, match=r"version 7 is newer.*Upgrade"):
        load(tmp_path / name)
