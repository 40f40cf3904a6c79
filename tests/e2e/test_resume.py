"""Sweeps that are stopped and continued, and result files that cannot be written."""

import json
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest
from conftest import eventually
from test_whole_models import MAKE_MODELS, PYTORCH

SIMULATE = {"stage": "simulate", "wait_us": 200}
# Each size is a workload of its own, so no point is measured again.
SIZES = {"image_size": [8, 16, 24]}


def gated(funnel, **keys):
    """A sweep whose second point hangs while the file "gate" exists."""
    gate = {"stage": "misbehave", "name": "gate", "only_while": "gate", "pid_file": "pids"}
    (funnel.folder / "gate").touch()
    sweep = {"gate.how": ["not", "fork", "print"]}
    return funnel.config([SIMULATE, gate], sweep, **keys)


def stop_at_the_gate(funnel, config, *arguments, stop=signal.SIGINT):
    process = funnel.start("run", config, "-o", funnel.output, *arguments)
    eventually((funnel.folder / "pids").exists)
    process.send_signal(stop)
    out, _ = process.communicate(timeout=60)
    for name in ("gate", "pids"):
        (funnel.folder / name).unlink()
    return out


def resume(funnel, config, *arguments, status=0):
    return funnel("run", config, "-o", funnel.output, "--resume", *arguments, status=status)


def files_in(funnel):
    return sorted(file.name for file in funnel.folder.iterdir())


def test_it_measures_only_what_is_missing(funnel):
    config = gated(funnel)
    assert "--resume" in stop_at_the_gate(funnel, config, "--label=first", "--price=2")
    before = funnel.result()
    assert "1 of 3 points" in resume(funnel, config).stderr
    after = funnel.result()
    assert (after["complete"], after["label"], after["price_per_hour"]) == (True, "first", 2)
    assert [point["status"] for point in after["points"]] == ["ok"] * 3
    assert after["points"][0]["measured"] == before["points"][0]["measured"]
    resume(funnel, config)
    assert [one["measured"] for one in funnel.result()["points"]] == [
        one["measured"] for one in after["points"]
    ]
    assert files_in(funnel) == ["config.json", "out.json"]


def test_fifty_kills_lose_no_finished_point(funnel):
    dice = random.Random(8)
    sweep = {"image_size": list(range(1, 201))}
    config = funnel.config([SIMULATE], sweep, measure={"max_seconds": 0.01})
    saved = []
    for kill in range(50):
        process = funnel.start("run", config, "-o", funnel.output, "--resume")
        finished = 0
        if kill % 2:
            # A point's line comes just before its save, so the second shows the first to be saved.
            lines = (line for line in process.stderr if line.startswith("["))
            finished = len([next(lines), next(lines)]) - 1
        time.sleep(dice.uniform(0, 0.02 if finished else 0.1))
        process.kill()
        process.communicate(timeout=60)
        points = funnel.result()["points"] if funnel.output.exists() else []
        rates = [point["measured"]["items_per_second"] for point in points]
        assert rates[: len(saved)] == saved
        assert len(rates) >= len(saved) + finished
        saved = rates
    assert len(saved) >= 25
    # A run clears away what the killed ones left.
    funnel.sweep([SIMULATE])
    assert files_in(funnel) == ["config.json", "out.json", "out.json.unfinished"]


def test_repeats_go_on_from_the_runs_that_each_point_has(funnel):
    config = gated(funnel)
    stop_at_the_gate(funnel, config, "--repeat=2")
    first = funnel.result()["points"][0]
    resume(funnel, config, "--repeat=2")
    points = funnel.result()["points"]
    assert [len(point["runs"]) for point in points] == [2, 2, 2]
    assert points[0]["runs"][0] == first["runs"][0]
    measured, runs = points[0]["measured"], points[0]["runs"]
    assert measured["rounds"] == len(measured["round_items_per_second"])
    assert measured["rounds"] == sum(run["rounds"] for run in runs)
    rates = [run["items_per_second"] for run in runs]
    assert measured["items_per_second"] == pytest.approx((rates[0] * rates[1]) ** 0.5)


def test_few_rounds_give_no_interval_when_resumed_either(funnel):
    config = gated(funnel, measure={"max_seconds": 0.01})
    config.write_text(config.read_text().replace('"wait_us": 200', '"wait_us": 20000'))
    stop_at_the_gate(funnel, config, "--repeat=2")
    resume(funnel, config, "--repeat=2")
    measured = funnel.result()["points"][0]["measured"]
    assert (measured["rounds"], measured["low"]) == (2, None)


def test_failed_points_are_tried_again(funnel):
    (funnel.folder / "gate").touch()
    entry = {"stage": "misbehave", "only_while": "gate"}
    funnel.sweep([entry], sweep={"misbehave.how": ["not", "throw"]}, status=1)
    (funnel.folder / "gate").unlink()
    resume(funnel, "config.json")
    assert [point["status"] for point in funnel.result()["points"]] == ["ok", "ok"]


def test_what_a_budget_left_out_can_be_filled_in(funnel):
    sweep = {"batch_size": [1, 2, 4, 8], "threads": [1, 2]}
    result = funnel.sweep([SIMULATE], "--budget=0.1", sweep=sweep)
    assert any(point["status"] != "ok" for point in result["points"])
    resume(funnel, "config.json", "--budget=0.2")
    resume(funnel, "config.json")
    result = funnel.result()
    assert {point["status"] for point in result["points"]} == {"ok"}
    assert "budget_short" not in [warning["id"] for warning in result["warnings"]]


def test_advice_is_neither_lost_nor_tried_again(funnel):
    config = funnel.config([SIMULATE])
    advise = ("advise", config, "-o", funnel.output, "--resume")
    funnel(*advise)
    before = funnel.result()
    assert "funnel advise wrote it" in refusal(funnel, config)
    funnel(*advise)
    assert before["advice"]
    assert funnel.result()["advice"] == before["advice"]


def refusal(funnel, config, *arguments):
    before = funnel.output.read_bytes()
    message = resume(funnel, config, *arguments, status=2).stderr
    assert funnel.output.read_bytes() == before
    return message


def test_a_changed_config_is_refused(funnel):
    funnel.sweep([SIMULATE], sweep=SIZES)
    assert "--repeat was 1, and is now 3" in refusal(funnel, "config.json", "--repeat=3")
    assert "sweep.threads was [2], and is now [1]" in refusal(funnel, "config.json", "--threads=1")
    config = funnel.config([SIMULATE | {"wait_us": 300}], SIZES)
    assert "simulate.wait_us was 200" in refusal(funnel, config)
    config = funnel.config([SIMULATE, SIMULATE | {"name": "more"}], SIZES)
    assert "is now simulate → more" in refusal(funnel, config)


EDITED = {
    "user.py": "",
    "at_the_top.py": "",
    "package/__init__.py": "",
    "package/later.py": "from . import deeper",
    "package/deeper.py": "",
    "weights.pt": "1",
    "given.onnx": "1",
    "epoch-3.pt": "1",
}


@pytest.mark.parametrize("role", ["transform", "model"])
def test_an_edit_of_a_python_stage_is_refused(funnel, python, role):
    (funnel.folder / "package").mkdir()
    for name, text in (EDITED | {"unused.py": ""}).items():
        (funnel.folder / name).write_text(text)
    code = """
        import at_the_top
        WEIGHTS = (Path(__file__).parent / "weights.pt").read_text()
        RESULT = "out.json"
        def load(epoch):
            Path(f"copy-{epoch}.pt").write_text(Path(f"epoch-{epoch}.pt").read_text())
        load(3)
        def f(x, file):
            from package import later
            return x
    """
    stage = python(code, role=role, arguments={"file": "given.onnx"})
    funnel.output.touch()
    funnel.sweep([SIMULATE, stage])
    for name in EDITED:
        file = funnel.folder / name
        before = file.read_text()
        file.write_text(before + "\n# edited")
        assert f"{name} has changed" in refusal(funnel, "config.json")
        file.write_text(before)
    (funnel.folder / "unused.py").write_text("# edited")
    (funnel.folder / "copy-3.pt").unlink()
    resume(funnel, "config.json")


def test_a_rebuilt_plugin_is_refused_and_a_copied_one_is_not(funnel):
    (funnel.folder / "plugins").mkdir()
    plugin = funnel.folder / "plugins/misbehave.test.so"
    shutil.copy(funnel.test_plugins / plugin.name, plugin)
    funnel.sweep([{"stage": "misbehave", "how": "not"}], plugin_path="plugins")
    shutil.copy(funnel.test_plugins / plugin.name, plugin)
    resume(funnel, "config.json")
    plugin.write_bytes(plugin.read_bytes() + b"\0")
    assert "misbehave.test.so has changed" in refusal(funnel, "config.json")


def test_an_edited_file_of_a_later_point_is_refused(funnel, python):
    stage = python("def f(x): return x", role="transform")
    (funnel.folder / "later.py").write_text("def f(x): return x + 1")
    funnel.sweep([SIMULATE, stage], sweep={"python.function": ["user.py:f", "later.py:f"]})
    (funnel.folder / "later.py").write_text("def f(x): return x + 2")
    assert "later.py has changed" in refusal(funnel, "config.json")


@pytest.mark.skipif(not PYTORCH, reason="FUNNEL_TEST_PYTORCH is not set")
def test_another_onnx_model_under_the_same_name_is_refused(funnel):
    subprocess.run([PYTORCH, "-c", MAKE_MODELS], cwd=funnel.folder, check=True)
    funnel.sweep([{"stage": "onnx", "file": "open.onnx", "interpreter": PYTORCH}])
    resume(funnel, "config.json")
    shutil.copy(funnel.folder / "large.onnx", funnel.folder / "open.onnx")
    assert "open.onnx has changed" in refusal(funnel, "config.json")


def test_a_result_without_digests_is_resumed_unless_its_python_file_has_changed(funnel, python):
    stage = python("def f(x): return x", role="transform")
    funnel.sweep([SIMULATE, stage], sweep=SIZES)
    document = json.loads(funnel.output.read_text())
    for point in document["funnel"]["points"]:
        for one in point["stages"]:
            facts = one.get("facts", {})
            for key in [key for key in facts if key.startswith(("file:", "plugin_digest"))]:
                del facts[key]
    funnel.output.write_text(json.dumps(document))
    resume(funnel, "config.json")
    python("def f(x): return x + 1")
    assert "its Python file has changed" in refusal(funnel, "config.json")


def test_the_dataset_may_move_but_not_change(funnel, photos):
    funnel.sweep([{"stage": "disk_read"}], "--data", photos)
    moved = photos.rename(funnel.folder / "moved")
    resume(funnel, "config.json", "--data", moved)
    assert funnel.result()["dataset"]["path"] == str(moved)
    (moved / "0.jpg").write_bytes((moved / "1.jpg").read_bytes())
    assert "the dataset has changed: its fingerprint" in refusal(
        funnel, "config.json", "--data", moved
    )
    (moved / "0.jpg").unlink()
    assert "items was 6, and is now 5" in refusal(funnel, "config.json", "--data", moved)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"cpu_model": "Z80"}, "the CPU was Z80"),
        ({"usable_cores": 99}, "usable cores was 99"),
        ({"memory_bytes": 10**6}, "the memory was 0.001 GB"),
        ({"hostname": "elsewhere", "boot_id": "another"}, "the host was elsewhere"),
    ],
)
def test_another_machine_is_refused(funnel, changes, cause):
    funnel.sweep([SIMULATE])
    document = json.loads(funnel.output.read_text())
    document["funnel"]["machine"] |= changes
    funnel.output.write_text(json.dumps(document))
    assert cause in refusal(funnel, "config.json")


def test_another_gpu_is_refused(gpu):
    gpu.sweep([{"stage": "gemm", "backend": "cublas", "m": 4, "n": 4, "k": 4}])
    document = json.loads(gpu.output.read_text())
    document["funnel"]["points"][0]["stages"][-1]["facts"]["device"] = "Voodoo"
    gpu.output.write_text(json.dumps(document))
    assert "gemm's device was Voodoo" in refusal(gpu, "config.json")


def test_it_needs_a_result_or_no_file(funnel):
    config = funnel.config([SIMULATE])
    assert "--resume needs -o" in funnel("run", config, "--resume", status=2).stderr
    assert "starts afresh" in resume(funnel, config).stderr
    funnel.output.write_text('{"notes": "mine"}')
    assert "not a result" in refusal(funnel, config)


def test_an_unfinished_sweep_is_kept_if_resume_is_forgotten(funnel):
    config = gated(funnel)
    stop_at_the_gate(funnel, config, stop=signal.SIGKILL)
    before = funnel.output.read_bytes()
    stop_at_the_gate(funnel, gated(funnel))
    assert "out.json.unfinished-2" in funnel("run", config, "-o", funnel.output).stderr
    assert (funnel.folder / "out.json.unfinished").read_bytes() == before


def test_a_second_run_may_not_write_the_same_file(funnel):
    config = gated(funnel)
    first = funnel.start("run", config, "-o", funnel.output)
    eventually((funnel.folder / "pids").exists)
    (funnel.folder / "link.json").symlink_to(funnel.output)
    for path in (funnel.output, "link.json"):
        message = funnel("run", config, "-o", path, status=2).stderr
        assert f"another run (process {first.pid} on " in message
    first.terminate()
    first.communicate(timeout=60)
    assert len(funnel.result()["points"]) == 1


def run_to_the_gate(funnel):
    """Its second point is about to time out, and the first is saved."""
    process = funnel.start("run", gated(funnel, timeout=4), "-o", funnel.output)
    eventually((funnel.folder / "pids").exists)
    (funnel.folder / "gate").unlink()
    return process


def test_a_full_disk_leaves_the_last_save_whole(funnel):
    process = run_to_the_gate(funnel)
    before = funnel.output.read_bytes()
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
    out, err = process.communicate(timeout=60)
    assert process.returncode == 1
    assert f"cannot write {funnel.output}: File too large. It still holds" in err
    assert "Slowest stage" in out
    assert funnel.output.read_bytes() == before
    assert files_in(funnel) == ["config.json", "out.json", "pids"]
    resume(funnel, "config.json")


def test_a_result_that_is_deleted_meanwhile_is_written_again(funnel):
    funnel.output = funnel.folder / "results/out.json"
    process = run_to_the_gate(funnel)
    for file in funnel.output.parent.iterdir():
        file.unlink()
    funnel.output.parent.rmdir()
    process.communicate(timeout=60)
    assert [point["status"] for point in funnel.result()["points"]] == ["ok", "failed", "ok"]
