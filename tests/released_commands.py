"""Runs of each command, whose JSON keys and certificates the first release wrote to `formats/`."""

import shutil
from pathlib import Path

import numpy as np

FORMATS = Path(__file__).parent / "formats"
HOLDOUT = "holdout table.csv --truth y --pred p --time t --max-risk 0.9"
CERTIFY = "certify net.safetensors words.npz --classes 0,1"
MLP = "certify mlp.safetensors table.csv --label y --features x --time t"
CERTIFYING = {
    "estimate": f"{HOLDOUT} --against q --per-class --side two-sided",
    "iid": f"{HOLDOUT} --iid --spelling exact --candidates 2",
    "groups": f"{HOLDOUT} --groups g --by-size --against q --per-class",
    "kernel": f"{HOLDOUT} --kernel kernel.csv --any-start --window 2 --per-class --against q",
    "fitted": f"{HOLDOUT} --markov-order 1",
    "state": f"{HOLDOUT} --markov-order 1 --state y",
    "dfa": f"{CERTIFY} --data training --iid --published",
    "cell": f"{CERTIFY} --data training --gap 0.9 --method interval",
    "perturbation": f"{CERTIFY} --data training --iid --method perturbation",
    "held_out": f"{CERTIFY} --data holdout --mixing-time 2",
    "held_out_fitted": f"{MLP} --data holdout --markov-order 1",
    "margin": f"{MLP} --data training --mixing-time 2 --method margin",
    "distinct_rows": f"{MLP} --data training --markov-order 1",
}
COMMANDS = {
    **CERTIFYING,
    "inspect": "inspect net.safetensors words.npz --iid",
    "compare": "compare mlp.safetensors table.csv --label y --features x --iid",
    "matrix": "mixing kernel.csv --matrix",
    "trajectory": "mixing table.csv --state y",
    "automaton": "automaton net.safetensors",
    "audit": "audit --process iid_05 --runs 2 --steps 200",
    "check": "check certificate.json",
}


def write_inputs():
    """Into the working directory."""
    from safetensors.numpy import save_file

    y, ours, theirs = np.random.RandomState(0).random_sample((3, 1200)) < [[0.5], [0.1], [0.2]]
    columns = np.arange(1200), np.arange(1200) // 10, y, y ^ ours, y ^ theirs, 2 * (y ^ ours) - 1
    np.savetxt("table.csv", np.transpose(columns), "%d", ",", header="t,g,y,p,q,x", comments="")
    Path("kernel.csv").write_text("0.6,0.4\n0.3,0.7\n")
    save_file({"fc.weight": np.ones((1, 1), "f4"), "fc.bias": np.zeros(1, "f4")}, "mlp.safetensors")
    shutil.copy(FORMATS / "model_v1_saturated.safetensors", "net.safetensors")
    shutil.copy(FORMATS / "certificate_v1_binomial.json", "certificate.json")
    shutil.copy(FORMATS / "words.npz", ".")


def key_paths(value, path=""):
    """Each key with its place and its value's type. Numbers count as one type."""
    if isinstance(value, dict):
        return {found for key in value for found in key_paths(value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {f"{path}: list"}.union(*(key_paths(item, f"{path}[]") for item in value))
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}
