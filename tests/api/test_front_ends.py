"""Python can do what the command does, and gets the same."""

import cProfile
import json
import pstats
from datetime import UTC

import numpy as np
import pandas as pd
import polars as pl
import pytest

import seqcert as sc
from seqcert import markov

from released_commands import COMMANDS, write_inputs
from support import IID, NET_A, codes

Spec = sc.DependenceSpec
DECLARATIONS = {
    "": Spec(),
    "--iid --window 2": Spec(iid=True, window=2),
    "--groups g --by-size": Spec(groups="g", by_size=True),
    "--gap 0.5 --any-start --least-mass 0.1": Spec(gap=0.5, any_start=True, least_mass=0.1),
    "--kernel kernel.csv --window 2": Spec(kernel="kernel.csv", window=2),
    "--markov-order 1": Spec(markov_order=1),
    "--markov-order 1 --state y": Spec(markov_order=1, state="y"),
}


@pytest.fixture(autouse=True)
def table(cli):
    write_inputs()
    return pd.read_csv("table.csv")


def stored(certificate):
    return json.loads(certificate.to_json())


def predictions(**roles):
    return sc.read_predictions("table.csv", truth="y", pred="p", time="t", **roles)


def features(**roles):
    return sc.read_sequences("table.csv", label="y", features=["x"], time="t", **roles)


@pytest.mark.parametrize("flags", DECLARATIONS)
def test_holdout_gives_the_same_certificate(flags, cli):
    spec = DECLARATIONS[flags]
    rows = predictions(against="q", groups=spec.groups, state=spec.state)
    issued = sc.holdout(rows, dependence=spec, per_class=True)
    command = (
        f"holdout table.csv --truth y --pred p --time t --against q --per-class {flags} --json"
    )
    assert stored(issued) == cli(*command.split()).json
    again = {"dependence": spec} if spec.kernel else {}
    assert sc.check(issued, data="table.csv", **again).from_scratch and sc.check(
        issued, losses=rows, **again
    )


@pytest.mark.parametrize("data", ["holdout", "training"])
@pytest.mark.parametrize("flags", ["--groups g", "--markov-order 1", "--mixing-time 2"])
def test_certify_gives_the_same_certificate(flags, data, cli):
    name, value = flags[2:].replace("-", "_").split()
    spec = Spec(**{name: int(value) if value.isdigit() else value})
    net = sc.load("mlp.safetensors", classes=[0, 1])
    issued = sc.certify(net, features(groups=spec.groups), data=data, dependence=spec)
    command = "certify mlp.safetensors table.csv --classes 0,1 --label y --features x --time t"
    assert stored(issued) == cli(*f"{command} --data {data} {flags} --json".split()).json
    assert sc.check(issued, "mlp.safetensors", data="table.csv").passed


def test_inspect_and_mixing(cli):
    net = sc.load("net.safetensors")
    shown = cli(*COMMANDS["inspect"].split(), "--certificate", "s.json", "--json").json
    assert sc.inspect(net).methods == shown["methods"] and sc.inspect(net).norms == shown["norms"]
    limit = sc.saturation(net, sc.read_sequences("words.npz"), dependence=IID).unsaturated_limit
    assert limit == sc.Certificate.load("s.json")
    cli("check", "s.json", "--model", "net.safetensors", "--data", "words.npz")
    read = sc.read_trajectories("table.csv", "y", groups="g")
    chain = markov.summary(markov.from_trajectory(read.states, groups=read.groups))
    shown = cli("mixing", "table.csv", "--state", "y", "--groups", "g", "--json").json
    assert chain.fit.model_dump().items() <= shown.items() and chain.gap == shown["gap"]


@pytest.mark.parametrize(
    "dependence",
    [
        IID,
        IID.windowed(3),
        markov.declared(gap=0.5, stationary=False, least_mass=0.1).windowed(2),
        "g",
    ],
)
def test_a_declaration_from_python_need_not_be_given_again(dependence, table, cli):
    table.sample(frac=1, random_state=0).rename(columns={"y": "y_true", "p": "y_pred"}).to_csv(
        "p.csv"
    )
    dependence = sc.Groups(table.g, weighting="size") if dependence == "g" else dependence
    sc.holdout(y_true=table.y, y_pred=table.p, time=table.t, dependence=dependence).save("c.json")
    assert cli("check", "c.json", "--data", "p.csv", "--json").json["from_scratch"]


def test_what_plain_values_cannot_say_is_asked_for(table):
    for dependence in (
        markov.declared(gap=0.5).windowed(2, 2),
        markov.declared(gap=0.5).windowed(2).windowed(2),
        markov.from_arma([0.5]),
        sc.Groups(table.g, size_cap=20),
        sc.Groups(table.g),
        sc.read_kernel("kernel.csv"),
    ):
        issued = sc.holdout(table.y, dependence=dependence)
        assert sc.check(issued, losses=table.y, dependence=dependence).passed
        with pytest.raises(sc.InputError, match=r"give the dependence|`kernel=`"):
            sc.check(issued, losses=table.y)


STAMPS = pd.date_range("2024-01-01", periods=1200, freq="h")
TIMES = {
    "numbers": np.arange(1200) / 2,
    "numpy": STAMPS.to_numpy().astype("M8[s]"),
    "zoned": pd.Series(STAMPS.tz_localize(UTC)),
    "polars": pl.Series(STAMPS.to_numpy()),
    "python": pd.Series(STAMPS.to_pydatetime(), dtype=object),
    "text": STAMPS.strftime("%Y-%m-%d %H:%M").to_numpy(),
}


@pytest.mark.parametrize("kind", TIMES)
def test_time_sorts_every_column_and_the_groups(kind, table):
    def issue(rows, **time):
        columns = {"y_true": rows.y, "y_pred": rows.p, "against": rows.q, "per_class": True}
        return [sc.holdout(**columns, **time, dependence=d) for d in (None, sc.Groups(rows.g))]

    order = np.random.default_rng(0).permutation(1200)
    assert issue(table.iloc[order], time=TIMES[kind][order]) == issue(table)


def test_times_that_cannot_be_used(table):
    dates = pd.date_range("2024-01-01", periods=12).strftime("%d/%m/%Y").to_numpy().astype(object)
    dates[5] = "01/03/2024"
    assert sc.holdout([0] * 12, time=dates, time_format="%d/%m/%Y", dependence=IID).n == 12
    for time, message in (
        (dates, "`time_format=`"),
        ("t", "pass the column itself"),
        (range(5), "one time"),
        (np.arange(12, dtype="u8") + (2**63 - 6), "63 bits"),
        (np.full(12, "NaT", "M8[s]"), "missing value"),
    ):
        with pytest.raises(sc.InputError, match=message):
            sc.holdout([0] * 12, time=time, dependence=IID)
    with pytest.raises(sc.InputError, match="after a chain was fitted"):
        sc.holdout(table.y, time=-table.t, dependence=markov.from_trajectory(table.y))


def test_scikit_learns_order_is_shown_the_right_call(table):
    for call in (lambda: sc.holdout(table.y, table.p), lambda: sc.holdout(table.y, y_pred=table.p)):
        with pytest.raises(sc.InputError, match=r"holdout\(y_true=y_true, y_pred=y_pred\)"):
            call()


def test_each_front_end_words_a_parameter_in_its_own_way(cli):
    with pytest.raises(sc.InputError, match="`truth=` and `pred=`") as refusal:
        sc.read_predictions("table.csv")
    assert refusal.value.parameters == ("truth", "pred", "loss")
    assert "with --truth and --pred" in cli("holdout", "table.csv", code=2).text
    pd.read_csv("table.csv").rename(columns={"t": "time"})[::-1].to_csv("r.csv", index=False)
    with pytest.warns(sc.SeqcertWarning, match="`time='time'`"):
        sc.read_predictions("r.csv", loss="y")
    assert "Pass --time time to" in cli("holdout", "r.csv", "--loss", "y", "-o", "c.json").text
    cli("report", "c.json", "-o", "c.html")
    with open("c.html") as page:
        assert "Pass --time time to" in page.read()


def test_predict_warns_as_the_command_does():
    with pytest.warns(sc.SeqcertWarning, match="symbol_order_assumed"):
        NET_A.to_net().predict(["ab", "ba"])


class TestADeclarationMustFitTheRowsAsTheyWereRead:
    @staticmethod
    def windows(dependence):
        net = sc.load({"fc.weight": np.array([[0, 0, 1]], "f4")})
        return sc.certify(net, features(window=3, state="y"), data="holdout", dependence=dependence)

    @pytest.mark.parametrize("kind", [{"iid": True}, {"gap": 0.5}, {"kernel": "kernel.csv"}])
    def test_a_spec_needs_their_window(self, kind):
        assert self.windows(Spec(**kind, window=3)).standing == "proved"
        for window in (None, 2):
            with pytest.raises(sc.InputError, match="Declare the same window"):
                self.windows(Spec(**kind, window=window))

    def test_a_declaration_that_denies_their_overlap_is_contradicted(self):
        gap = markov.declared(gap=0.5)
        for wrong in (
            IID,
            IID.windowed(1),
            IID.windowed(2),
            gap.windowed(3, 2),
            sc.Groups(np.arange(1198) // 5),
            markov.independent_sources(*[gap.windowed(2)] * 2),
        ):
            assert self.windows(wrong).evidence["contradicted_by"] == ["rows"]
        for right in (
            gap.windowed(4),
            gap.windowed(2).windowed(2),
            gap.windowed(5, 5).windowed(3),
            sc.read_kernel("kernel.csv").windowed(5),
            markov.independent_sources(*[gap.windowed(3)] * 2),
            Spec(markov_order=1, window=3),
            None,
        ):
            assert codes(self.windows(right)) == {"forward_assumed"}
        assert codes(self.windows(gap)) == {"window_not_declared", "forward_assumed"}

    def test_groups_that_were_read_must_be_declared(self):
        """Sorted group by group, sensors that fail together would look like one quick stream."""
        for dependence in (None, IID, Spec(mixing_time=1)):
            with pytest.raises(sc.InputError, match="read with `groups=`"):
                sc.holdout(predictions(groups="g"), dependence=dependence)

    def test_columns_in_the_files_order_do_not_fit_sorted_rows(self, table):
        table = table.sample(frac=1, random_state=0)
        table.to_csv("table.csv", index=False)
        rows = predictions(groups="g")
        assert sc.holdout(rows, dependence=sc.Groups(rows.groups)).standing == "proved"
        with pytest.raises(sc.InputError, match="not those of the rows"):
            sc.holdout(rows, dependence=sc.Groups(table.g))
        rows, net = predictions(state="y"), sc.load("mlp.safetensors")
        for fits in (markov.from_trajectory(rows.states), markov.from_kernel([[90, 80], [80, 90]])):
            assert sc.holdout(rows, dependence=fits).standing == "proved"
        for unsorted in (sc.Groups(table.g), markov.from_trajectory(table.y)):
            with pytest.raises(sc.InputError, match="Reading sorted the rows"):
                sc.holdout(rows, dependence=unsorted)
            result = sc.certify(net, features(), data="holdout", dependence=unsorted)
            assert "rows_reordered" in codes(result)


def calls(run):
    """How often each function of a file was called."""
    with cProfile.Profile() as profile:
        run()
    found = pstats.Stats(profile).stats.items()
    return {f"{file.rpartition('/')[2]} {name}": counts[1] for (file, _, name), counts in found}


def test_work_is_done_once(cli):
    issuing = calls(lambda: cli(*COMMANDS["dfa"].split(), "-o", "c.json"))
    checking = calls(
        lambda: cli("check", "c.json", "--model", "net.safetensors", "--data", "words.npz")
    )
    proving = calls(lambda: cli(*COMMANDS["automaton"].split()))
    assert [found["proof.py verify"] for found in (issuing, checking, proving)] == [1, 1, 1]
    fitted = calls(lambda: cli(*COMMANDS["held_out_fitted"].split()))
    for step in (
        "source.py codec",
        "net.py run",
        "net.py sample",
        "fit.py box",
        "laws.py breaches",
    ):
        assert fitted[step] == 1, step
