"""funnel compare, on a stored result that the tests edit, and on Google Benchmark's files."""

import copy
import json
import os
from pathlib import Path

import pytest
from conftest import ROOT
from test_schemas import parsed

VERSION_1 = ROOT / "tests/stored_results/version-1.json"
GBENCH = Path(os.environ.get("FUNNEL_TEST_DATA", ROOT.parent / "shared/data")) / "gbench"


@pytest.fixture
def save(funnel):
    """Saves the stored result as single runs, `factor` times as fast, after `edit`."""

    def saved(name, factor=1.0, edit=None, label=None):
        document = json.loads(VERSION_1.read_text())
        result = document["funnel"]
        result |= {"label": label or name, "repeat": 1, "price_per_hour": None, "warnings": []}
        result["points"] = [point for point in result["points"] if point["status"] == "ok"]
        for point in result["points"]:
            rate = 100 * point["params"]["threads"] * factor
            point |= {"runs": [], "warnings": []}
            point["measured"] |= {"items_per_second": rate, "low": rate * 0.99, "high": rate * 1.01}
            point["measured"]["reference_us"] = 1000
        if edit:
            edit(result)
        (funnel.folder / f"{name}.json").write_text(json.dumps(document))
        return f"{name}.json"

    return saved


def compare(funnel, *arguments, status=0):
    return parsed("compare", funnel("compare", "--json", *arguments, status=status).stdout)


def verdicts(document):
    return [point["verdict"] for point in document["comparisons"][0]["points"]]


def flat(text):
    return " ".join(text.split())


def test_a_result_of_version_1_opens_whole(funnel):
    stored = json.loads(VERSION_1.read_text())["funnel"]
    document = compare(funnel, f"a={VERSION_1}", f"b={VERSION_1}")
    (comparison,) = document["comparisons"]
    measured = [point for point in stored["points"] if point["status"] == "ok"]
    for match, point in zip(comparison["points"], measured, strict=True):
        assert match["params"] == point["params"]
        assert match["ratio"] == 1
        assert match["base"]["runs"] == 3
        assert match["base"]["items_per_second"] == point["measured"]["items_per_second"]
        assert match["base"]["slowest_stage"] == point["bottleneck"]["stage"]
    assert len(comparison["failed"]) == 2 * (len(stored["points"]) - len(measured)) > 0
    assert document["instances"][0]["price_per_hour"] == stored["price_per_hour"]


def test_so_do_its_ranks_its_advice_and_its_profile(funnel):
    def report_of(kind):
        path = VERSION_1.with_stem(f"version-1-{kind}")
        funnel("report", path, "-o", "report.md")
        text = (funnel.folder / "report.md").read_text().replace("\\", "")
        return json.loads(path.read_text())["funnel"], flat(text)

    stored, report = report_of("ranks")
    (point,) = stored["points"]
    assert f"The straggler is rank {point['scaling']['stragglers'][0]} on" in report
    assert f"Scaling efficiency: {point['scaling']['efficiency']['ratio']:.0%}" in report
    assert f"{point['ranks'][0]['measured']['items_per_second']:.0f}" in report
    stored, report = report_of("advice")
    assert stored["sizing"]["now"]["message"] in report
    assert stored["sizing"]["cluster"]["now"]["message"] in report
    assert stored["dataset"]["profile"]["largest"][0]["path"].rpartition("/")[2] in report


def test_repeats_and_the_price_are_saved_in_one_file(funnel):
    pipeline = [{"stage": "simulate", "cpu_us": 100}]
    result = funnel.sweep(pipeline, "--repeat=3", "--price=$1.5", "--threads=1,2")
    assert (result["repeat"], result["price_per_hour"]) == (3, 1.5)
    assert [len(point["runs"]) for point in result["points"]] == [3, 3]
    for point in result["points"]:
        assert point["measured"]["rounds"] == sum(run["rounds"] for run in point["runs"])
        assert all(run["reference_us"] > 0 for run in point["runs"])


def test_a_point_that_fails_in_a_later_run_keeps_the_earlier_runs(funnel, python):
    entry = python(
        """
        def f(image):
            if Path("out.json").exists():
                raise ValueError("the second time")
            return image
    """,
        role="transform",
    )
    (point,) = funnel.sweep([entry], "--repeat=3", status=1)["points"]
    assert (point["status"], len(point["runs"])) == ("failed", 1)
    assert "run 2 of 3" in point["error"]


@pytest.mark.parametrize("flag", ["--repeat=0", "--repeat=1.5", "--price=-1", "--price=cheap"])
def test_a_bad_number_is_refused(funnel, flag):
    assert flag.split("=")[0] in funnel("run", flag, status=2).stderr


def test_files_of_one_label_are_pooled_and_a_copy_counts_once(funnel, save):
    base = [save(f"a{run}", 1 + run / 200, label="a") for run in range(3)]
    other = [save(f"b{run}", 1.002 + run / 200, label="b") for run in range(3)]
    assert set(verdicts(compare(funnel, *base, *other))) == {"same"}
    copies = compare(funnel, *[base[0]] * 3, *[other[0]] * 3)
    assert set(verdicts(copies)) == {"unclear"}
    assert {warning["id"] for warning in copies["warnings"]} == {"same_run"}


def test_pooling_other_gpus_is_pointed_out(funnel, save):
    def with_gpu(name):
        return each_stage(-1, emulated=False, facts={"device": name})

    files = [save(name, 1 + len(name), with_gpu(name), "ubuntu") for name in ("T4", "H100")]
    warnings = compare(funnel, *files, save("other", edit=with_gpu("L4")))["warnings"]
    assert [warning["id"] for warning in warnings] == ["pool_mixed"]


def test_a_whole_number_with_a_point_is_the_same_value(funnel, save):
    def as_floats(result):
        for point in result["points"]:
            point["params"]["image_size"] = point["workload"]["image_size"] = 128.0

    (comparison,) = compare(funnel, save("a"), save("b", edit=as_floats))["comparisons"]
    assert (len(comparison["points"]), len(comparison["best"])) == (2, 1)


def test_files_that_all_share_a_label_stand_alone(funnel, save):
    document = compare(funnel, save("old", label="vm"), save("new", 2, label="vm"))
    assert (document["base"], document["comparisons"][0]["label"]) == ("old.json", "new.json")
    assert set(verdicts(document)) == {"faster"}


def test_other_thread_sweeps_get_best_against_best_and_costs(funnel, save):
    def larger(result):
        result["machine"]["usable_cores"] = 16
        for point in result["points"]:
            point["params"]["threads"] *= 8

    arguments = [save("small"), save("large", 4, larger), "--price=small=0.72", "--price=large=7.2"]
    document = compare(funnel, *arguments)
    (comparison,) = document["comparisons"]
    assert (comparison["points"], len(comparison["unmatched"])) == ([], 4)
    assert [match["ratio"] for match in comparison["best"]] == [4]
    (workload,) = document["workloads"]
    assert (workload["fastest"]["label"], workload["cheapest"]["label"]) == ("large", "small")
    assert [entry["usd_per_million_items"] for entry in workload["best"]] == [1, 2.5]
    text = funnel("compare", *arguments).stdout
    assert "cores: 2 (small); 16 (large)" in text
    assert max(map(len, text.splitlines())) <= 80
    assert (
        'Did you mean "small"' in funnel("compare", *arguments, "--price=smal=1", status=2).stderr
    )


def each_stage(index, **keys):
    return lambda result: [point["stages"][index].update(keys) for point in result["points"]]


@pytest.mark.parametrize(
    ("warning", "edit"),
    [
        ("dataset_differs", lambda result: result["dataset"].update(fingerprint="0")),
        ("pipeline_differs", lambda result: result["config"]["pipeline"][1].update(scaled=True)),
        ("pipeline_differs", each_stage(1, stage="python")),
        ("cache_differs", each_stage(0, cache_observed="cold")),
        ("emulation_differs", each_stage(-1, emulated=False)),
        (
            "busy_machine",
            lambda result: result["points"][0].update(warnings=[{"id": "busy_machine"}]),
        ),
    ],
)
def test_different_work_is_pointed_out_first(funnel, save, warning, edit):
    files = save("a"), save("b", edit=edit)
    assert [found["id"] for found in compare(funnel, *files)["warnings"]] == [warning]
    assert funnel("compare", *files).stdout.startswith("Warning: ")


def test_a_key_that_one_side_sweeps_is_matched_with_the_others_config(funnel, save):
    def swept(result):
        points = []
        for scaled in (False, True):
            for point in copy.deepcopy(result["points"]):
                point["params"]["decode.scaled"] = scaled
                points.append(point)
        result["points"] = points

    (comparison,) = compare(funnel, save("a"), save("b", edit=swept))["comparisons"]
    assert [point["params"]["decode.scaled"] for point in comparison["points"]] == [False] * 2
    assert [point["params"]["decode.scaled"] for point in comparison["unmatched"]] == [True] * 2


@pytest.mark.parametrize(
    ("reason", "factor", "edit"),
    [
        ("slower", 0.7, None),
        ("vanished", 1, lambda result: result["points"].pop()),
        ("vanished", 1, lambda result: result["points"][0].update(status="of a later version")),
        ("failed", 1, lambda result: result["points"][0].update(status="failed", error="boom")),
    ],
)
def test_the_gate_trips(funnel, save, reason, factor, edit):
    files = save("a"), save("b", factor, edit)
    gate = compare(funnel, *files, "--fail-if-slower=10", status=1)["gate"]
    assert {trip["reason"] for trip in gate["trips"]} == {reason}
    assert compare(funnel, *reversed(files), "--fail-if-slower=10")["gate"]["passed"]
    funnel("compare", *files)


def test_the_gate_warns_and_passes_when_it_is_unclear(funnel, save):
    done = funnel("compare", save("a"), save("b", 0.88), "--fail-if-slower=10%")
    assert "it is unclear whether 10% was lost" in flat(done.stderr)


def test_names_cannot_steer_the_terminal(funnel, save):
    def hostile(result):
        result["machine"]["cpu_model"] = "\x1b[2J\x9b1m\u202e"
        result["points"][0].update(status="failed", error="\x1b]0;title\x07")

    files = save("a"), save("b", edit=hostile, label="x\x1b[31m\nFastest: me")
    done = funnel("compare", *files, "--fail-if-slower=5", status=1)
    assert not set("\x1b\x9b\x07\u202e") & set(done.stdout + done.stderr)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: text.rstrip()[:-1], "truncated"),
        (lambda text: "", "empty"),
        (lambda text: "name,rate\n", "not a result"),
        (lambda text: '{"a": 1}', "not a result"),
        (lambda text: '{"pipeline": []}', "a config"),
        (lambda text: '{"a": ' + "[" * 100_000, "nests"),
        (lambda text: text.replace('"schema_version": 1', '"schema_version": 2'), "newer"),
        (
            lambda text: text.replace('"items_per_second": ', '"items_per_second": -'),
            "funnel.points[0].runs[0].items_per_second should be",
        ),
    ],
)
def test_a_bad_file_is_named_with_the_cause(funnel, content, cause):
    (funnel.folder / "bad.json").write_text(content(VERSION_1.read_text()))
    message = funnel("compare", VERSION_1, "bad.json", status=2).stderr
    assert "bad.json" in message and cause in message


def row(name, time, unit="ns", **keys):
    return {"name": name, "real_time": time, "cpu_time": time, "time_unit": unit} | keys


def test_google_benchmarks_files_in_their_many_forms(funnel):
    def aggregate(name, statistic, time):
        keys = {"run_type": "aggregate", "run_name": name, "aggregate_name": statistic}
        return row(f"{name}_{statistic}", time, "ms", repetitions=5, **keys)

    names = ("units", "modern", "old", "own_mean", "nan", "error")
    base = [row(name, 2e6) for name in names]
    other = [
        row("units", 0.004, "s", counter=float("inf"), label="NaN stays text"),
        aggregate("modern", "mean", 1),
        aggregate("modern", "stddev", 0.01),
        aggregate("modern", "cv", float("nan")),
        row("old_mean", 500, "us"),
        row("old_stddev", 5, "us"),
        row("own_mean", 2, "ms"),
        row("nan", float("nan")),
        {"name": "error", "error_occurred": True, "error_message": "no device"},
        {"name": "fit_BigO", "run_type": "aggregate", "aggregate_name": "BigO"},
    ]
    for name, rows in (("base", base), ("other", other)):
        (funnel.folder / f"{name}.json").write_text(json.dumps({"context": {}, "benchmarks": rows}))
    (comparison,) = compare(funnel, "base.json", "other.json")["comparisons"]
    ratios = {point["params"]["name"]: point["ratio"] for point in comparison["points"]}
    assert ratios == {"units": 0.5, "modern": 2, "old": 4, "own_mean": 1}
    assert [point["params"]["name"] for point in comparison["failed"]] == ["nan", "error"]
    assert (comparison["label"], comparison["unmatched"]) == ("other", [])


@pytest.mark.skipif(not GBENCH.is_dir(), reason="FUNNEL_TEST_DATA has no gbench")
def test_google_benchmarks_files_of_2018(funnel):
    first, second = sorted(GBENCH.glob("*.json"))
    rows = json.loads(first.read_text())["benchmarks"]
    means = {r["name"][:-5]: r["real_time"] for r in rows if r["name"].endswith("_mean")}
    (comparison,) = compare(funnel, first, first)["comparisons"]
    rates = {p["params"]["name"]: p["base"]["items_per_second"] for p in comparison["points"]}
    assert rates == pytest.approx({name: 1e9 / time for name, time in means.items()}, rel=1e-5)
    # The two copy to different GPUs, and their names say so.
    assert len(compare(funnel, first, second)["comparisons"][0]["unmatched"]) == 2 * len(means)
