import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcert as sc

from support import ROOT

STORED = ROOT / "tests/formats"


@pytest.fixture
def frame(cli):
    rng = np.random.default_rng(0)
    y, value = rng.random(1000) < 0.3, rng.normal(size=1000)
    score = np.clip(0.3 + 0.4 * y + 0.12 * rng.normal(size=1000), 0, 1).round(4)
    frame = pd.DataFrame(
        {
            "ts": pd.date_range("2024-01-13", periods=1000, freq="h"),
            "y_true": y * 1,
            "y_pred": (score >= 0.5) * 1,
            "p": score,
            "word": np.where(y, "fault", "fine"),
            "guess": np.where(score >= 0.5, "fault", "fine"),
            "site": rng.choice(["north", "south"], 1000),
            "who": np.arange(1000) // 100,
            "load": value.round(3),
            "forecast": (value + rng.normal(size=1000)).round(3),
        }
    )
    frame.to_csv("p.csv", index=False)
    return frame


@pytest.mark.parametrize(
    "flags",
    [
        "--time ts --require recall>=0.8 --require false_alarms<0.1 --by site",
        "--score p --require recall>=0.8 --pick-threshold --mixing-time 2",
        "--truth word --pred guess --positive FAULT --score p --subjects who --by-size",
        "--truth load --pred forecast --baseline p --cap 5 --groups who --side two-sided",
        "--metric recall,f1 --mixing-times --markov-order 1",
    ],
)
def test_what_is_saved_is_reproduced_and_an_edit_is_seen(flags, frame, cli):
    result = cli("evaluate", "p.csv", *flags.split(), "--json", "-o", "e.json").json
    assert {"format_version", "passed", "threshold", "assumptions", "warnings"} < set(result)
    assert result["passed"] is (True if "require" in flags else None)
    assert "reproduced" in cli("check", "e.json", "--data", "p.csv").out
    frame[:-1].to_csv("other.csv", index=False)
    assert "FAILED" in cli("check", "e.json", "--data", "other.csv", code=1).out
    side = "lower" if result["claims"][0]["lower"] else "upper"
    result["claims"][0][side] *= 1.001
    Path("e.json").write_text(json.dumps(result))
    assert "does not follow" in cli("check", "e.json", code=1).out


def resealed(result, **changes):
    edited = result.model_copy(update=changes)
    return edited.model_copy(update={"digest": edited.content_digest()})


def test_forgeries_with_a_fresh_digest(frame):
    result = sc.evaluate(frame, require="recall>=0.93")
    (claim,) = result.claims
    assert claim.verdict == "not shown"
    for forged in (
        resealed(result, passed=True),
        resealed(result, passed=True, claims=(claim.model_copy(update={"verdict": "pass"}),)),
        resealed(result, claims=(claim.model_copy(update={"basis": "proved"}),)),
        resealed(result, claims=(claim.model_copy(update={"observed": 0.99}),)),
        resealed(result, confidence=0.99),
    ):
        assert not sc.check(forged)
    fewer = resealed(result, assumptions=result.assumptions[1:])
    assert sc.check(fewer) and not sc.check(fewer, data=frame)
    assert sc.check(result, y_true=frame.y_true, y_pred=frame.y_pred).from_scratch


def test_the_output_is_one_table_and_the_gate_sets_the_exit_code(frame, cli):
    result = cli("evaluate", "p.csv", "--time", "ts", "--require", "recall>=0.93", code=1)
    lines = result.out.splitlines()
    assert lines[0].startswith("FAIL") and len(lines) < 25 and max(map(len, lines)) <= 96
    assert lines[2].split() == ["metric", "observed", "limit", "requirement", "verdict"]
    assert "days" in result.out and "3L" not in result.text and "mixing time" not in result.out
    assert "mixing time" in cli("evaluate", "p.csv", "--mixing-times").out


def test_a_threshold_goes_before_the_predictions(frame):
    columns = {"y_true": frame.y_true, "y_pred": frame.y_pred, "y_score": frame.p}
    result = sc.evaluate(columns, pred="y_pred", threshold=0, metrics="recall")
    assert result["recall"].observed == 1 and "`pred=` has no effect" in str(result)


def test_users_text_stays_text(frame):
    result = sc.evaluate(frame.assign(site=frame.site + "<b>\n\x1b[2J"), by="site", name="<i>\n")
    page = result._repr_html_()
    assert "<table>" in page and "<b>" not in page and "<i>" not in page
    assert "\x1b" not in str(result) and "north<b>\\n" in str(result)


def test_a_file_as_it_is_saved_elsewhere_gives_the_same(frame, cli):
    flags = ["--score", "p", "--time", "ts", "--by", "site", "--json"]
    other = frame.sample(frac=1, random_state=0).rename(columns=str.upper)
    other["Y_TRUE"] = other["Y_TRUE"].astype(bool)
    other.to_csv("o.csv", sep=";", decimal=",", index=False, date_format="%d.%m.%Y %H:%M")
    clean, saved = (cli("evaluate", file, *flags).json for file in ("p.csv", "o.csv"))
    assert clean["claims"] == saved["claims"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--metric auc", "Did you mean roc_auc?"),
        ("--require recall=0.9", "as in 'recall>=0.9'"),
        ("--require recall", "put it in quotes"),
        ("--require recall>=90", "Write 90% as 0.9"),
        ("--metric roc_auc", "with --score"),
        ("--metric roc_auc --score q", "no column 'q'"),
        ("--truth word --pred guess --metric recall", "Name it with --positive"),
        ("--positive 2", "No row has the class"),
        ("--metric recall[7]", "names no class"),
        ("--metric false_alarms", "dates or times in --time"),
        ("--metric brier --score load", "needs probabilities"),
        ("--truth load --pred forecast --metric skill", "Pass --baseline"),
        ("--truth load --pred forecast --metric coverage", "--lower and --upper"),
        ("--truth load --pred forecast --metric f1", "--metric mae"),
        ("--metric mae --metric f1", "one at a time"),
        ("--score p --pick-threshold", "needs a requirement"),
        ("--require recall>0.5 --pick-threshold", "with --score"),
        ("--score load --require precision>0.5 --pick-threshold", "from 0 to 1"),
        ("--pred y_true", "is the truth"),
        ("--subjects who --iid", "only one"),
        ("--group-cap 3", "goes with --groups"),
        ("--cap 0", "above 0"),
        ("--by load", "the limit is 500"),
    ],
)
def test_bad_requests_exit_with_2_and_the_fix(flags, message, frame, cli):
    result = cli("evaluate", "p.csv", *flags.split(), "-o", "e.json", code=2)
    assert message in result.text and not Path("e.json").exists()


def test_too_few_subjects_or_rows(frame, cli):
    assert "takes 5" in cli("evaluate", "p.csv", "--subjects", "site", code=3).err
    frame[:100].to_csv("few.csv", index=False)
    assert "takes 128" in cli("evaluate", "few.csv", "--metric", "recall", code=3).err


@pytest.mark.parametrize("digits", [3, 1])
def test_holdout_points_real_values_here(digits, frame, cli):
    frame[["load", "forecast"]].clip(-2, 2).round(digits).to_csv("r.csv", index=False)
    result = cli("holdout", "r.csv", "--truth", "load", "--pred", "forecast", code=2)
    assert "seqcert evaluate" in result.err


def test_the_stored_sample_opens_whole_and_passes_from_scratch():
    path = STORED / "evaluation_v1.json"
    result = sc.Evaluation.load(path)
    assert json.loads(result.to_json()) == json.loads(path.read_text())
    assert sc.check(result, data=STORED / "evaluation_v1.csv").passed
    with pytest.raises(sc.InputError, match=r"Evaluation\.load"):
        sc.Certificate.load(path)
