"""Rows are put in time order, or a warning says that they may not be in it."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqcert as sc

from support import IID, codes

LAYOUTS = [
    "%Y-%m-%d %H:%M:%S,%f",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y %H:%M:%S",
    "%d %b %Y %H:%M:%S",
    "%a, %d %b %Y %H:%M:%S +0100",
    "[%d/%b/%Y:%H:%M:%S +0000]",
    "%Y%m%d_%H%M%S",
    "%Y%m%dT%H%M%S",
]


def table(times):
    """The losses rise with time, so they show the order in which the rows were read."""
    return pd.DataFrame({"t": times, "loss": np.linspace(0, 1, len(times))})


def in_order(frame, **options):
    rows = sc.read_predictions(frame, loss="loss", time="t", **options)
    return bool((np.diff(rows.ours) > 0).all())


@pytest.mark.parametrize("layout", LAYOUTS)
@given(st.lists(st.integers(0, 10**8), min_size=2, max_size=12, unique=True), st.randoms())
def test_times_sort_rightly_or_are_refused(layout, seconds, random):
    times = [datetime(2021, 1, 1) + timedelta(seconds=s) for s in sorted(seconds)]
    frame = table([time.strftime(layout) for time in times])
    frame = frame.sample(frac=1, random_state=random.randrange(99))
    try:
        assert in_order(frame)
    except sc.InputError as error:
        assert "sort differently" in str(error) and max(time.day for time in times) <= 12


def test_log_times_keep_their_milliseconds(write):
    file = write('t,loss\n"11:30:00,123",0.5\n"11:30:00,045",0\n"11:30:01,001",1\n')
    assert in_order(file) and in_order(file, time_format="%H:%M:%S,%f")


def test_two_digit_years_first_are_not_taken_for_days():
    frame = table(pd.date_range("2023-01-01", periods=730).strftime("%y-%m-%d"))
    with pytest.raises(sc.InputError, match="time_format="):
        in_order(frame)
    assert in_order(frame, time_format="%y-%m-%d")


def test_offsets_order_the_times_and_cannot_be_left_off_some():
    assert in_order(table(["2024-10-27T02:30+02:00", "2024-10-27T02:10+01:00"])[::-1])
    with pytest.raises(sc.InputError, match="no offset"):
        in_order(table(["2024-10-27T02:30+02:00", "2024-10-27T02:10"]))


DAYS = pd.date_range("2024-01-13", periods=30)
COLUMNS = {
    "ds": DAYS,
    "Aufnahme": DAYS.strftime("%d.%m.%Y"),
    "sample": np.arange(30),
    "run": DAYS.strftime("%Y%m%d_%H%M%S"),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_any_unused_column_can_show_that_rows_are_shuffled(name, write):
    frame = pd.DataFrame({name: COLUMNS[name], "loss": 0.5})
    shuffled = frame.sample(frac=1, random_state=0)
    assert not sc.read_predictions(write(frame.to_csv(index=False)), loss="loss").warnings
    for file in (write(shuffled.to_csv(index=False)), shuffled.reset_index(drop=True)):
        assert codes(sc.read_predictions(file, loss="loss")) == {"row_order"}


TRUTH = pd.Series(np.arange(200) // 3 % 2, pd.date_range("2024-01-01", periods=200))
SHUFFLED = TRUTH.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda other: sc.holdout(y_true=TRUTH, y_pred=other, dependence=IID),
        lambda other: sc.holdout(y_true=TRUTH, y_pred=TRUTH, against=other, dependence=IID),
        lambda other: sc.holdout(TRUTH, dependence=sc.Groups(other)),
        lambda other: sc.holdout(TRUTH, time=other),
        lambda other: sc.markov.from_trajectory(TRUTH, groups=other * 0),
    ],
)
def test_one_index_in_two_orders_is_refused(call):
    with pytest.raises(sc.InputError, match="same index in different orders"):
        call(SHUFFLED)
    assert "indexes_differ" not in codes(call(SHUFFLED.reindex(TRUTH.index)))


def test_an_index_out_of_order_is_named():
    assert "row_order" in codes(sc.holdout(SHUFFLED))
    assert "row_order" in codes(sc.markov.from_trajectory(SHUFFLED))
    assert "row_order" not in codes(sc.holdout(TRUTH))
    assert "row_order" not in codes(sc.holdout(SHUFFLED, time=SHUFFLED.index))


def test_frames_of_any_library_read_alike():
    columns = {"y_true": ["a", "b", "a"], "y_pred": ["a", "a", "a"], "t": [3, 1, 2]}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns), pl.LazyFrame(columns)):
        assert sc.read_predictions(frame, time="t").ours.tolist() == [1, 0, 0]


@pytest.mark.parametrize("layout", ["%d%m%Y", "%m.%Y"])
def test_dates_that_look_like_numbers_are_not_sorted_as_numbers(layout):
    frame = table(pd.date_range("2020-01-01", periods=30, freq="MS").strftime(layout))
    with pytest.raises(sc.InputError, match="year last"):
        in_order(frame)
    assert in_order(frame, time_format=layout)


def test_times_that_cannot_be_read_are_not_passed_over():
    frame = table(DAYS.strftime("%a %b %d %H:%M:%S CET %Y"))
    assert codes(sc.read_predictions(frame, loss="loss")) == {"order_unchecked"}


def test_on_a_regular_grid_one_missing_step_is_a_gap():
    (warning,) = sc.read_predictions(table([1, 2, 4, 5, 8]), loss="loss", time="t").warnings
    assert "2 gap(s)" in warning.message


def test_the_result_of_a_groupby_is_not_paired_by_position():
    regrouped = TRUTH.groupby(np.arange(200) % 7).rolling(1).max()
    with pytest.raises(sc.InputError, match="different orders"):
        sc.holdout(y_true=TRUTH, y_pred=regrouped)
