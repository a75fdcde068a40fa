import html
import json
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

import seqcert as sc
from seqcert import report
from seqcert.report.evaluations import plots

pytestmark = pytest.mark.filterwarnings("ignore::seqcert.SeqcertWarning")

HOSTILE = "<script>x</script> a|b\\|c @bob #12 $\\bad{$ `*_[x](y)_*` &amp; ]]> \x1b\n# 日本"
SHOWN = HOSTILE.replace("\x1b", "\\x1b").replace("\n", "\\n")
ROWS = 1200
FORMATS = (report.to_html, report.to_markdown, report.to_junit)


def columns():
    random = np.random.default_rng(0)
    truth = (random.random(ROWS) < 0.4).astype(int)
    score = 1 / (1 + np.exp(2 - 4 * truth + random.normal(0, 1.2, ROWS)))
    return truth, score


def evaluated(**options):
    truth, score = columns()
    return sc.evaluate(y_true=truth, y_pred=(score > 0.5).astype(int), **options)


def with_an_empty_slice(**options):
    empty = (columns()[0] == 0) & (np.arange(ROWS) % 9 == 0)
    return evaluated(by=np.where(empty, "empty", "rest"), require=["recall>=0.5"], **options)


def write_table(path):
    """Two runs of ten hours, ten hours apart."""
    minutes = np.arange(ROWS) + 600 * (np.arange(ROWS) >= 600)
    times = np.datetime64("2025-03-01T00:00:00") + 60 * minutes
    lines = (f"{t},{y},{s:.4f}" for t, y, s in zip(times, *columns(), strict=True))
    Path(path).write_text("\n".join(["when,y_true,y_score", *lines]))


def words_of(page):
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", "", page, flags=re.DOTALL))


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr("seqcert.report.evaluations.page.render", lambda *_: b"")


@pytest.fixture(scope="module")
def picked(tmp_path_factory):
    write_table(path := tmp_path_factory.mktemp("table") / "scores.csv")
    return sc.evaluate(path, time="when", require=["recall>=0.8"], pick_threshold=True, name="v2")


def test_the_page_says_what_was_evaluated_and_fetches_nothing(picked):
    page = report.to_html(picked)
    facts = ("v2", "PASS", "scores.csv, 1,200 rows", "2025-03-01 to 2025-03-02 05:59", "(picked)")
    for fact in (*facts, picked.date, picked.digest, picked.assumptions[0].statement):
        assert fact in words_of(page)
    sources = re.findall(r'(?:src|href)="([^"]{5})', page)
    assert sources == ["data:", "data:"]


def test_a_metric_is_drawn_over_real_time_with_its_gap_limit_and_requirement(picked):
    ax = Figure().add_subplot()
    plots.draw_over_time(picked, [picked["recall"]], ax)
    observed, limit, required = ax.lines
    assert np.flatnonzero(np.isnan(observed.get_ydata())).tolist() == list(range(8, 16))
    assert np.diff(ax.get_xlim())[0] == pytest.approx(1799 / 1440)  # in days
    assert (limit.get_ydata()[0], required.get_ydata()[0]) == (picked["recall"].lower, 0.8)


def test_the_threshold_curve_agrees_with_the_table_at_the_chosen_threshold(picked):
    ax = Figure().add_subplot()
    plots.draw_thresholds(picked, ax)
    recall = dict(ax.lines[0].get_xydata())[picked.threshold]
    assert recall == pytest.approx(picked["recall"].observed, abs=1e-6)
    assert ax.lines[-1].get_xdata()[0] == picked.threshold


def test_without_a_requirement_nothing_looks_like_a_pass(undrawn):
    result = evaluated()
    for words in (words_of(report.to_html(result)), report.to_markdown(result)):
        assert "NO VERDICT" in words and "PASS" not in words
    suite = ElementTree.fromstring(report.to_junit(result)).find("testsuite")
    assert (suite.get("tests"), suite.get("skipped")) == ("1", "1")


def test_a_pass_on_a_contradicted_assumption_says_so_before_the_table(undrawn):
    wrong = (np.arange(ROWS) // 20 % 10 == 5).astype(int)
    result = sc.evaluate(
        y_true=columns()[0],
        y_pred=columns()[0] ^ wrong,
        require=["error<0.5"],
        dependence=sc.Independent(),
        accept=["dependence_contradicted"],
    )
    page = report.to_html(result)
    assert result.passed and 'class="outcome despite"' in page
    for top in (page.split("<table")[0], report.to_markdown(result).split("| metric")[0]):
        assert "contradict an assumption" in top and "A warning was accepted" in top


@pytest.mark.parametrize(
    ("issue", "failures", "skipped"),
    [
        (lambda: evaluated(require=["recall>=0.5", "error<0.5"]), [], 0),
        (lambda: evaluated(require=["recall>=0.999", "error<0.5"]), ["fail"], 0),
        (with_an_empty_slice, ["not shown"], 0),
        (lambda: with_an_empty_slice(accept=["empty_slice"]), [], 1),
    ],
    ids=["pass", "fail", "not shown", "accepted"],
)
def test_junit_agrees_with_the_gate(issue, failures, skipped):
    result = issue()
    suite = ElementTree.fromstring(report.to_junit(result)).find("testsuite")
    found = suite.findall("testcase/failure")
    assert [failure.get("type") for failure in found] == failures
    assert result.passed == (not failures)
    for failure, reason in zip(found, (c.reason for c in result.claims if c.reason), strict=True):
        assert reason in failure.get("message")
    required = sum(claim.requirement is not None for claim in result.claims)
    counts = [int(suite.get(name)) for name in ("tests", "failures", "skipped")]
    assert counts == [required, len(failures), skipped]
    assert len({case.get("name") for case in suite.iter("testcase")}) == required


def test_users_text_stays_text(undrawn):
    slices = np.array(["fine", HOSTILE])[np.arange(ROWS) % 2]
    result = evaluated(by=slices, require=["recall>=0.999"], name=HOSTILE)
    page = report.to_html(result)
    assert "<script" not in page and "\x1b" not in page and SHOWN in words_of(page)

    suite = ElementTree.fromstring(report.to_junit(result)).find("testsuite")
    assert suite.get("name") == SHOWN
    assert any(case.get("name").endswith(SHOWN) for case in suite.iter("testcase"))

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    rendered = parser.render(report.to_markdown(result))
    cells = [words_of(cell) for cell in re.findall(r"<(?:td|h2)>(.*)", rendered)]
    assert SHOWN in cells and f"FAIL: {SHOWN}" in cells
    assert not re.search(r"<(script|a|em|h1)\b", rendered)
    assert not re.search(r"[@$]|#12", re.sub(r"<code>.*?</code>", "", rendered))


def test_among_many_slices_the_one_that_fails_is_in_sight(undrawn):
    truth, site = columns()[0], np.arange(ROWS) % 70
    result = sc.evaluate(y_true=truth, y_pred=truth ^ (site == 69), by=site, require=["error<0.9"])
    in_sight, folded = report.to_html(result).split("<h2>By ")[1].split("<details>")
    assert "<td>69</td>" in in_sight and (in_sight + folded).count('class="dot"') == 71
    comment = report.to_markdown(result)
    assert re.search(r"\| 69 \| error .* \*\*fail\*\* \|", comment) and "and 11 more" in comment


def test_subjects_and_classes_stand_side_by_side(undrawn):
    truth, subject = np.arange(ROWS) % 3, np.arange(ROWS) // 200
    predicted = np.where((subject == 4) & (truth == 1), 0, truth)
    result = sc.evaluate(y_true=truth, y_pred=predicted, dependence=sc.Subjects(subject))
    subjects, classes = words_of(report.to_html(result)).split("\nBy ")[1:]
    assert re.search(r"\n4\s+33\.00%", subjects)
    assert f"{result['f1[1]'].observed:.2%}" in classes


@pytest.mark.parametrize("write", FORMATS)
def test_an_edited_evaluation_gets_no_report(write):
    edited = evaluated(require=["recall>=0.999"]).model_copy(update={"passed": True})
    for result in (edited, edited.model_copy(update={"digest": edited.content_digest()})):
        with pytest.raises(sc.InputError, match="fails its check"):
            write(result)
    with pytest.raises(sc.InputError, match=r"Evaluation\.load"):
        write("result.json")


def test_the_command_in_a_report_checks_the_result(cli):
    write_table("it's here.csv")
    Path("k.csv").write_text("0.6,0.4\n0.4,0.6\n")
    request = ["evaluate", "it's here.csv", "--threshold", "0.5", "--metric", "error"]
    cli(*request, "--kernel", "k.csv", "--output=-my result.json", "--report", "r.md")
    program, *arguments = shlex.split(Path("r.md").read_text("utf-8").split("```")[1])
    assert program == "seqcert" and json.loads(cli(*arguments, "--json").out)["from_scratch"]
    cli(*request, "--report", "r.md")
    assert "not saved: add -o result.json" in Path("r.md").read_text("utf-8")


def test_the_call_in_a_report_from_python_checks_the_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table("it's here.csv")
    declared = sc.markov.from_kernel([[0.6, 0.4], [0.4, 0.6]])
    result = sc.evaluate("it's here.csv", threshold=0.5, metrics=["error"], dependence=declared)
    result.save("result.json")
    call = report.to_markdown(result).split("```")[1]
    review = eval(call, {"seqcert": sc, "declared": declared})
    assert review.passed and review.from_scratch


def test_the_report_command_takes_a_saved_evaluation(cli, undrawn):
    evaluated(require=["recall>=0.999"], dependence=sc.Subjects(np.arange(ROWS) % 6)).save("r.json")
    for name, start in {"r.html": "<!doctype", "r.md": "## FAIL", "r.XML": "<?xml"}.items():
        cli("report", "r.json", "-o", name)
        written = Path(name).read_text("utf-8")
        assert written.startswith(start) and "seqcert check r.json --data FILE" in written
        assert "the result cannot hold it" in written
    Path("r.json").write_text(Path("r.json").read_text().replace("0.999", "0.5"))
    assert "fails its check" in cli("report", "r.json", "-o", "edited.md", code=2).err
    assert not Path("edited.md").exists()


def test_a_format_that_cannot_be_written_is_refused(cli):
    assert ".xml for JUnit" in cli("evaluate", "absent.csv", "--report", "r.pdf", code=2).err
    sc.holdout(y_true=columns()[0], y_pred=columns()[0]).save("c.json")
    assert "in .html" in cli("report", "c.json", "-o", "c.xml", code=2).err
