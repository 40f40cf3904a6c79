"""How long a point is measured, and what happens when something disturbs it."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, eventually

MODEL = {"stage": "emulated_gpu", "name": "model", "images_per_second": 100}


def warning_ids(result):
    return {warning["id"] for warning in result["points"][0]["warnings"]}


def flat(text):
    return " ".join(text.split())


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def test_a_slow_step_gets_the_time_for_an_interval_unless_the_user_sets_it(funnel):
    slow = MODEL | {"images_per_second": 20}
    config = funnel.config([slow], measure={"max_seconds": 0.05, "extend": True})
    progress = funnel("run", config, "-o", funnel.output).stderr
    result = funnel.result()
    assert result["method"] == "stretches"
    assert result["points"][0]["measured"]["low"] is not None
    assert "since each step or item takes long" in flat(progress)

    funnel("run", config, "--max-seconds=0.04", "-o", funnel.output)
    result = funnel.result()
    assert result["config"]["measure"].items() >= {"max_seconds": 0.04, "extend": False}.items()
    assert "few_rounds" in warning_ids(result)


def test_a_config_that_sets_the_time_keeps_it(funnel):
    assert funnel.sweep([MODEL])["config"]["measure"]["extend"] is False


@pytest.mark.parametrize("seconds", ["0", "-1", "soon", "nan", "1e9"])
def test_a_bad_time_is_refused(funnel, seconds):
    assert "--max-seconds" in funnel("run", f"--max-seconds={seconds}", status=2).stderr


@pytest.fixture
def running(funnel, python):
    """A point in the midst of being measured, and the ids of its two workers."""
    code = """
        def f(image):
            note([os.getpid(), time.monotonic()])
            time.sleep(0.005)
            return image
    """
    pipeline = [{"stage": "simulate"}, python(code)]
    config = funnel.config(pipeline, measure={"max_seconds": 3, "precision_percent": 0.001})
    process = funnel.start("run", config, "-o", funnel.output, process_group=0)
    eventually(lambda: len(python.notes()) > 250)
    yield process, {pid for pid, _ in python.notes()[-1000:] if Path(f"/proc/{pid}").exists()}
    process.kill()


def test_ctrl_z_stops_the_workers_and_what_was_being_timed_is_dropped(funnel, running):
    process, workers = running
    assert len(workers) == 2
    process.send_signal(signal.SIGTSTP)
    eventually(lambda: all(map(is_stopped, [process.pid, *workers])))
    process.send_signal(signal.SIGCONT)
    process.communicate(timeout=60)
    assert process.returncode == 0
    assert "process_stopped" in warning_ids(funnel.result())


def test_so_it_is_when_only_the_measuring_process_is_stopped(funnel, running):
    process, _ = running
    (child,) = map(
        int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    )
    os.kill(child, signal.SIGSTOP)
    eventually(lambda: is_stopped(child))
    os.kill(child, signal.SIGCONT)
    process.communicate(timeout=60)
    assert "process_stopped" in warning_ids(funnel.result())


@pytest.mark.parametrize("how", ["closed", "broken pipe"])
def test_a_standard_error_that_is_gone_does_not_lose_the_result(funnel, how):
    config = funnel.config([{"stage": "misbehave", "how": "print"}], {"threads": [1, 2]})
    reader, writer = os.pipe()
    os.close(reader)
    script = 'exec "$@" 2>&-' if how == "closed" else 'exec "$@"'
    done = subprocess.run(
        ["sh", "-c", script, "sh", funnel.program, "run", config, "--json", "-o", funnel.output],
        env=funnel.env,
        stdout=subprocess.PIPE,
        stderr=writer,
        check=True,
    )
    os.close(writer)
    assert json.loads(done.stdout)["funnel"] == funnel.result()
    assert [point["status"] for point in funnel.result()["points"]] == ["ok", "ok"]


def test_a_dataset_that_is_slow_on_first_touch_is_named(funnel, python):
    code = """
        class Cached:
            def __len__(self):
                return 10**6

            def __getitem__(self, index):
                if not Path(f"seen-{index}").exists():
                    Path(f"seen-{index}").touch()
                    time.sleep(0.05)
                return [1]

        f = Cached()
    """
    result = funnel.sweep([python(code)], measure={"max_seconds": 2})
    assert "slow_first_touch" in warning_ids(result)


def test_work_that_was_left_out_is_named_and_gets_no_all_clear(funnel, python):
    code = """
        item = {"image": numpy.zeros((3, 8, 8), "f4"), "label": 3, "depth": numpy.zeros(250_000)}
        f = [item] * 100
    """
    funnel.sweep([python(code), MODEL])
    text = flat(funnel.last.stdout)
    assert "Dropped" not in text
    assert "collate_fn" in text and "the start of each epoch" in text
    assert "would gain nothing" not in text


def test_compare_says_when_the_methods_differ(funnel):
    old = ROOT / "tests/stored_results/version-1.json"
    new = ROOT / "tests/stored_results/version-1-stretches.json"
    assert "different methods" in flat(funnel("compare", f"a={old}", f"b={new}").stdout)
    compared = json.loads(funnel("compare", f"a={new}", f"b={new}", "--json").stdout)
    assert [match["ratio"] for match in compared["comparisons"][0]["points"]] == [1, 1]
    assert "different methods" not in flat(funnel("compare", f"a={old}", f"b={old}").stdout)
