"""What funnel advise tries, and what it leaves behind. Its gains are for benchmarks/ to judge."""

import json
import signal

import pytest
from PIL import Image
from test_schemas import check_result

LOADER = [{"stage": "disk_read"}, {"stage": "decode", "backend": "turbojpeg"}]
MODEL = {"stage": "emulated_gpu", "name": "model", "images_per_second": 1e6}
ALL_IDS = {"pre_resize", "scaled_decode", "resize_first", "more_threads", "fewer_threads"}
ALL_IDS |= {"more_readers", "pack_shards", "pinned_memory", "batch_size", "lower_precision"}
ALL_IDS |= {"baseline_jpeg", "compile", "gpu_decode", "channels_last"}


def advise(funnel, pipeline, *arguments, **keys):
    config = funnel.config(pipeline, measure={"max_seconds": 0.05}, **keys)
    funnel.last = funnel("advise", config, "-o", funnel.output, *arguments)
    return funnel.result()


def fixes(result):
    return {fix["id"]: fix for fix in result["advice"]}


def files_under(*folders):
    return {path for folder in folders for path in folder.rglob("*")}


def test_every_fix_is_tried_or_explained_and_nothing_is_left_behind(funnel, photos, cache):
    jitter = {"stage": "augment", "crop": False, "jitter": 0.4}
    before = files_under(photos, cache)
    pipeline = [*LOADER, jitter, {"stage": "resize"}, MODEL]
    result = advise(funnel, pipeline, "--data", photos, "--sustained=1")
    tried = fixes(result)
    assert tried.keys() | {reason["id"] for reason in result["not_tried"]} == ALL_IDS
    assert all(fix["low"] <= fix["measured_speedup"] <= fix["high"] for fix in tried.values())
    assert tried["pre_resize"]["code"] == f"funnel prepare {photos} {photos}-24 --size 24"
    assert tried["resize_first"]["config"] == "move resize in front of augment"
    changes = {name for name, fix in tried.items() if fix["changes"] == "pixels"}
    assert changes == {"pre_resize", "scaled_decode", "resize_first"}
    assert "--format tar" in tried["pack_shards"]["code"]
    assert result["item_times"]["items"] == 6
    assert result["sustained_read"]["last_bytes_per_second"] > 0
    assert result["sizing"]["emulated"] and result["sizing"]["now"]["extrapolated"]
    assert "rent " in funnel.last.stdout
    assert "from memory" in " ".join(funnel.last.stdout.split())
    assert files_under(photos, cache) == before
    assert not list(funnel.folder.glob(".funnel-trial-*"))

    check_result(funnel.output, closed=True)
    funnel("report", funnel.output, "-o", "advice.html")
    page = (funnel.folder / "advice.html").read_text()
    assert tried["pre_resize"]["code"] in page and result["sizing"]["now"]["message"] in page


def test_links_to_a_small_image_do_not_hide_a_large_one(funnel):
    data = funnel.folder / "data"
    data.mkdir()
    Image.new("RGB", (16, 16)).save(data / "small.png")
    Image.effect_noise((48, 48), 99).save(data / "large.png")
    for index in range(99):
        (data / f"{index}.png").hardlink_to(data / "small.png")
    pipeline = [*LOADER, {"stage": "resize"}]
    assert "pre_resize" in fixes(advise(funnel, pipeline, "--data=data", "--threads=1"))


def test_the_replayed_stage_is_not_called(funnel):
    pipeline = [{"stage": "simulate", "name": "slow", "wait_us": 5000}, {"stage": "resize"}]
    result = advise(funnel, pipeline, "--batch-size=1", "--threads=1", "--image-size=256")
    assert result["proof"]["stage"] == "slow" != result["proof"]["next_stage"]
    assert fixes(result)["more_readers"]["config"].startswith("--set slow.threads=")
    assert result["sizing"]["cores_to_feed_gpu"] is None


def test_a_pool_inside_every_worker(funnel):
    result = advise(funnel, [{"stage": "resize", "inner_threads": 1024}], "--threads=2")
    assert "oversubscribed" in {warning["id"] for warning in result["warnings"]}
    assert fixes(result)["fewer_threads"]["config"] == "--set resize.inner_threads=1"


def test_a_python_dataset_gets_the_resized_sample_as_its_root(funnel, photos, python):
    entry = python("""
        class f:
            def __init__(self, root):
                self.files = sorted(Path(root).glob("*.jpg"))
                note(Image.open(self.files[0]).size)
            def __len__(self):
                return len(self.files)
            def __getitem__(self, index):
                return Image.open(self.files[index]).resize((28, 28))
    """)
    result = advise(funnel, [entry, MODEL], "--data", photos, "--threads=1")
    assert fixes(result)["pre_resize"]["measured_speedup"] > 0
    assert python.notes() == [[48, 32], [96, 64]]


def test_a_trial_that_fails_is_reported_and_the_others_go_on(funnel, python):
    entry = python(
        """
        def f(batch):
            if len(batch) > 4:
                raise MemoryError("too large")
        """,
        name="model",
    )
    tried = fixes(advise(funnel, [{"stage": "resize"}, entry], "--threads=1"))
    assert (tried["batch_size"]["verdict"], tried["batch_size"]["measured_speedup"]) == (
        "failed",
        None,
    )
    assert "raised MemoryError" in tried["batch_size"]["message"]
    assert "MemoryError: too large" in " ".join(funnel.last.stdout.split())
    assert tried["more_threads"]["measured_speedup"] > 0


def test_the_fixes_for_a_gpu(gpu):
    gemm = {"stage": "gemm", "backend": "cublas", "n": 8, "k": 8, "precision": "fp32"}
    pipeline = [{"stage": "normalize"}, {"stage": "h2d", "memory": "pageable"}, gemm]
    result = advise(gpu, pipeline, "--threads=1")
    tried = fixes(result)
    assert tried["pinned_memory"]["config"] == "--set h2d.memory=pinned"
    assert tried["lower_precision"]["changes"] == "numbers"
    assert all(fix["measured_speedup"] for fix in tried.values())
    assert result["proof"] and not result["sizing"]["emulated"]


def test_ctrl_c_during_the_trials_keeps_the_sweep_and_removes_the_sample(funnel, photos, cache):
    config = funnel.config([*LOADER, {"stage": "resize"}], measure={"max_seconds": 0.5})
    process = funnel.start("advise", config, "--data", photos, "-o", funnel.output)
    assert any("trying fixes" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    assert not funnel.result()["complete"] and funnel.result()["points"][0]["status"] == "ok"
    assert not [*cache.glob(".funnel-trial-*"), *funnel.folder.glob(".funnel-trial-*")]


def test_ctrl_c_keeps_the_trials_that_had_finished(funnel, photos):
    config = funnel.config([*LOADER, {"stage": "resize"}, MODEL], measure={"max_seconds": 0.5})
    process = funnel.start("advise", config, "--data", photos, "--threads=1", "-o", funnel.output)
    assert any("trials done" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    result = funnel.result()
    assert not result["complete"]
    assert any(fix["measured_speedup"] for fix in result["advice"])


def test_every_trial_is_quoted_against_the_one_baseline(funnel):
    result = advise(funnel, [{"stage": "simulate", "wait_us": 500}, MODEL], "--threads=1")
    baseline = result["points"][0]["measured"]["items_per_second"]
    tried = [fix for fix in result["advice"] if fix["measured_speedup"]]
    assert tried
    for fix in tried:
        assert fix["items_per_second"] / fix["measured_speedup"] == pytest.approx(baseline, 1e-3)


def test_the_loader_is_left_alone_when_the_model_is_the_limit(funnel, photos):
    model = MODEL | {"images_per_second": 40}
    result = advise(funnel, [*LOADER, {"stage": "resize"}, model], "--data", photos, "--threads=1")
    assert [fix["id"] for fix in result["advice"] if fix["measured_speedup"]] == ["batch_size"]
    reasons = {reason["id"]: reason["message"] for reason in result["not_tried"]}
    assert "The model is the limit" in reasons["pre_resize"]
    assert "built-in C++ stages" in result["sizing"]["caveat"]


def test_code_that_takes_nearly_all_the_time_comes_before_renting(funnel):
    result = advise(funnel, [{"stage": "simulate", "name": "mine", "cpu_us": 2000}, MODEL])
    assert result["sizing"]["now"]["message"].startswith("first make mine cheaper")
    assert funnel.last.stdout.count("cheaper") == 1
    assert not result["sizing"]["caveat"]


def test_a_budget_predicts_the_points_that_it_does_not_run(funnel):
    pipeline = [{"stage": "simulate", "wait_us": 2000}, MODEL]
    sweep = {"threads": list(range(1, 31)), "simulate.inner_threads": [1, 2]}
    result = funnel.sweep(pipeline, "--budget=3", sweep=sweep)
    predicted = [point for point in result["points"] if point["status"] == "predicted"]
    assert len(result["points"]) == 60 and result["complete"] and len(predicted) >= 30
    assert all(point["measured"] is None for point in predicted)
    assert all(point["predicted"]["items_per_second"] > 0 for point in predicted)
    assert result["points"][result["best_by_workload"][0]]["status"] == "ok"
    assert f"{60 - len(predicted)} of 60 points were run" in funnel.last.stdout
    assert len(funnel.last.stdout.splitlines()) < 60
    assert "[1/" not in funnel.last.stderr
    check_result(funnel.output, closed=True)
    funnel("report", funnel.output, "-o", "points.csv")
    assert (funnel.folder / "points.csv").read_text().count(",predicted,") == len(predicted)
    compared = json.loads(funnel("compare", "--json", funnel.output, funnel.output).stdout)
    assert len(compared["comparisons"][0]["points"]) == 60 - len(predicted)


def test_a_budget_too_short_for_every_setting_says_so(funnel):
    sweep = {"simulate.cpu_us": list(range(100, 140))}
    result = funnel.sweep([{"stage": "simulate"}], "--budget=0.1", sweep=sweep)
    assert "budget_short" in {warning["id"] for warning in result["warnings"]}
    assert " of 40 points were run" in funnel.last.stdout
    assert (result["points"][-1]["status"], result["points"][-1]["predicted"]) == ("not_run", None)


@pytest.mark.parametrize(
    "arguments",
    [["run", "--budget=0"], ["run", "--budget=9", "--repeat=2"], ["advise", "--sustained=x"]],
)
def test_bad_options(funnel, arguments):
    assert arguments[1].split("=")[0] in funnel(*arguments, status=2).stderr
