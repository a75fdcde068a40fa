"""Any bytes give a result or a clean error. Raise SEQCERT_EXAMPLES for a longer search."""

import gzip
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqcert as sc
from seqcert.automata import Proof, ProofRejected, tomita, verify
from seqcert.io.tables.predictions import read_predictions
from seqcert.io.tables.trajectories import read_trajectories

from support import DEMO_NET, IID, ROOT

NET = sc.load(DEMO_NET)
FORMATS = ROOT / "tests/formats"
ARCHIVE = io.BytesIO()
np.savez(ARCHIVE, x=np.eye(2, dtype=int), y=[0, 1], lengths=[1, 2])
TABLE = b't,y_true,y_pred,loss\n2024-01-02,a,"a",0.5\n2024-01-03,b,a,1\n2024-01-05,a,a,0\n'
PIECES = [
    *'01,;\t\n" .-:@#é',
    "\n\n",
    "nan",
    "1e999",
    "y_true",
    "label",
    "TRUE",
    "99999999999999999999",
    "\0",
    "---",
    "# ",
    "Total",
    "1.234",
    "12:30",
    "sep=",
    "+01:00",
]


def read_model(path):
    sc.load(path, cell="tanh", head_activation="none").predict([[0, 1]])


def read_certificate(path):
    certificate = sc.Certificate.load(path)
    str(certificate)
    sc.check(certificate.amended())


READERS = {
    "labels": (
        lambda p: sc.holdout(read_predictions(p, time="t"), dependence=IID),
        [TABLE, gzip.compress(TABLE, mtime=0)],
    ),
    "losses": (
        lambda p: read_predictions(p, loss="loss"),
        [TABLE, b"loss\n0,5\n1\n", b'{"loss": 0.5}\n{"loss": 1}\n'],
    ),
    "times": (
        lambda p: read_predictions(p, loss="loss", time="t"),
        [b"t;loss\n13.01.24 1:30 PM;0,5\n02.02.24 11:30:00,123;1\n", b"t,loss\n1,0\n3,1\n"],
    ),
    "ignored": (
        lambda p: sc.holdout(read_predictions(p, ignore="b", quotes=False), dependence=IID),
        [TABLE.replace(b'"', b"")],
    ),
    "lines": (read_trajectories, [b"0 1 1\n1 0\n", b"a,b,a\nb,a\n", b"0\n1\nNA\n1\n"]),
    "matrix": (sc.read_kernel, [b",a,b\na,0.9,0.1\nb,0.2,0.8\n", b"5 1\n2 3\n"]),
    "trajectory": (
        lambda p: sc.markov.from_trajectory(read_trajectories(p, "s").states),
        [b"s\na\na\nb\na\n", b"s1,s2\n1,2\n2,1\n1,1\n"],
    ),
    "automaton": (sc.read_dfa, [tomita(4).to_csv().encode()]),
    "sequences": (
        lambda p: NET.sample(sc.read_sequences(p)),
        [
            b"2 2\n1 3 0 1 1\n0 1 1\n",
            b"01\tTRUE\n1\tFALSE\n",
            b"@problemName p\n@classLabel true 0 1\n@data\n1,2:3,4:0\n5:6:1\n",
            b"x1,y1,x2,y2,label\n1,2,3,4,0\n5,6,7,8,1\n",
            b"word,label\n01,0\n110,1\n",
            ARCHIVE.getvalue(),
        ],
    ),
    "model": (read_model, [path.read_bytes() for path in sorted(FORMATS.glob("*.safetensors"))]),
    "certificate": (
        read_certificate,
        [(FORMATS / f"certificate_v1_{n}.json").read_bytes() for n in ("estimate", "groups")],
    ),
    "proof": (lambda p: verify(NET, Proof.load(p)), [(FORMATS / "proof_v1.json").read_bytes()]),
}
edits = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 6),
        st.one_of(st.sampled_from(PIECES).map(str.encode), st.binary(max_size=3)),
    ),
    max_size=4,
)


@pytest.mark.parametrize("name", READERS)
@given(
    st.integers(0, 9),
    edits,
    st.one_of(
        st.none(),
        st.none(),
        st.binary(max_size=40),
        st.lists(st.sampled_from(PIECES), max_size=25).map("".join).map(str.encode),
    ),
)
def test_damaged_files(name, tmp_path, choice, changes, noise):
    read, seeds = READERS[name]
    content = bytearray(seeds[choice % len(seeds)] if noise is None else noise)
    for place, removed, inserted in changes:
        start = int(place * len(content))
        content[start : start + (len(inserted) if removed > 3 else removed)] = inserted
    (tmp_path / "file").write_bytes(content)
    with suppress(sc.InputError, sc.NotApplicable, ProofRejected):
        read(tmp_path / "file")
