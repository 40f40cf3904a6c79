"""Plugins that crash, throw or hang, and runs that are stopped."""

import json
import signal

import pytest
from conftest import eventually, is_gone


def pipeline(**params):
    return [
        {"stage": "simulate", "name": "before"},
        {"stage": "misbehave", "name": "suspect", **params},
        {"stage": "emulated_gpu", "images_per_second": 1e5},
    ]


@pytest.mark.parametrize(
    ("how", "callback", "cause"),
    [
        ("crash", "process", "crashed: Segmentation fault"),
        ("crash", "configure", "crashed"),
        ("crash", "open", "crashed"),
        ("crash", "create", "crashed"),
        ("crash_in_thread", "process", "crashed: Aborted"),
        ("overflow", "process", "crashed: Segmentation fault"),
        ("kill", "process", "was killed"),
        ("exit", "process", "ended the process with status 0"),
        ("throw", "process", "the widget broke"),
        ("throw", "create", "the widget broke"),
        ("skip", "process", "not to my taste"),
        ("hang", "process", "hung"),
        ("hang", "open", "hung"),
        ("hang", "configure", "hung"),
    ],
)
def test_a_faulty_plugin_costs_one_point_and_is_named(funnel, how, callback, cause):
    result = funnel.sweep(
        pipeline(**{"in": callback}),
        f"--set=suspect.how={how},not",
        timeout=3 if how == "hang" else 60,
        status=1,
    )
    failed, passed = result["points"]
    assert (failed["status"], passed["status"]) == ("failed", "ok")
    assert failed["error"].startswith("suspect: ")
    assert cause in failed["error"]
    assert failed["measured"] is None
    assert failed["bottleneck"] is None
    assert result["complete"]
    assert result["best_by_workload"] == [1]
    assert "suspect: " in funnel.last.stderr


@pytest.mark.parametrize("how", ["fork", "daemon"])
def test_a_hung_plugins_processes_are_not_left_behind(funnel, how):
    funnel.sweep(pipeline(how=how, pid_file="pids"), timeout=2, status=1)
    pids = (funnel.folder / "pids").read_text().split()
    assert [is_gone(pid) for pid in pids] == [True, True]


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_stopped_run_keeps_its_finished_points_and_leaves_no_process(funnel, stop, status):
    config = funnel.config(pipeline(pid_file="pids"), {"suspect.how": ["not", "fork", "print"]})
    process = funnel.start("run", config, "-o", funnel.output)
    pid_file = funnel.folder / "pids"
    pids = eventually(lambda: pid_file.exists() and pid_file.read_text().split())
    process.send_signal(stop)
    process.communicate(timeout=60)
    assert process.returncode == status
    eventually(lambda: all(map(is_gone, pids)))
    result = funnel.result()
    assert not result["complete"]
    assert [point["status"] for point in result["points"]] == ["ok"]


def test_what_a_plugin_prints_stays_out_of_the_json(funnel):
    done = funnel("run", funnel.config(pipeline(how="print")), "--json")
    assert json.loads(done.stdout)["funnel"]["complete"]
    assert "chatter from a plugin" in done.stderr


def test_a_slow_point_is_not_taken_for_a_hung_one(funnel):
    """Several calls of a second each add up to more than the timeout."""
    model = {"stage": "emulated_gpu", "images_per_second": 4}
    assert funnel.sweep([model], timeout=3)["points"][0]["status"] == "ok"
