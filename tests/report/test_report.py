import base64
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import seqcert as sc
from seqcert import report
from seqcert.automata import tomita
from seqcert.report.figures import render

from support import ROOT

HOSTILE = "<script>document.title='ran'</script><img src=x>$\\bad{$"
STORED = sorted((ROOT / "tests/formats").glob("certificate_v*.json"))


def hostile_certificate():
    truth = np.array(["fine", HOSTILE])[np.arange(600) // 3 % 2]
    return sc.holdout(
        y_true=truth, y_pred=np.roll(truth, 1), against=truth, per_class=True, max_risk=0.34
    )


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_every_kind_of_certificate_gets_a_self_contained_page(path):
    certificate = sc.Certificate.load(path)
    page = report.to_html(certificate)
    assert str(certificate).split("\n")[0] in page and "What would void it" in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)', page))
    assert all(b"<svg" in base64.b64decode(image) for image in re.findall(r"base64,([^\"]+)", page))
    assert ("The automaton" in page) == (certificate.method == "dfa")
    assert ("Disagreement" if "surrogate" in certificate.evidence else "Error over time") in page


def test_users_text_stays_text():
    certificate = hostile_certificate()
    for page in (report.to_html(certificate), certificate._repr_html_()):
        assert "<script" not in page and "&lt;script&gt;" in page
    dfa = tomita(4).model_copy(update={"symbols": (HOSTILE[-7:], "日本")})
    assert b"<svg" in render(
        lambda ax: report.plot_automaton(dfa, ax, classes=["$\\x$", "b"]), "svg", (4, 4)
    )


def test_an_edited_certificate_gets_no_report():
    with pytest.raises(sc.InputError, match="fails its check"):
        report.to_html(hostile_certificate().model_copy(update={"bound": 0.01}))


def test_plots_draw_on_the_given_axis():
    from matplotlib.figure import Figure

    ax, certificate = Figure().add_subplot(), hostile_certificate()
    assert report.plot_mixing_time(certificate, ax) is ax
    assert ax.lines[0].get_ydata().tolist() == [
        bound for _, bound in certificate.diagnostics.by_mixing_time
    ]


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_in_a_browser(tmp_path):
    page = tmp_path / "report.html"
    page.write_text(report.to_html(hostile_certificate()))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def browse(action):
        command = ["chromium", *flags, action, page.as_uri()]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=True
        ).stdout

    dom = browse("--dump-dom")
    assert "<title>seqcert:" in dom and dom.count("<img") == 4 and "<script" not in dom
    browse(f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 1 <= len(re.findall(rb"/Type\s*/Page\b", (tmp_path / "report.pdf").read_bytes())) <= 4
