"""funnel run, when all goes well."""

import contextlib
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

LOADER = [{"stage": "disk_read"}, {"stage": "decode"}, {"stage": "resize"}]
MODEL = {"stage": "emulated_gpu", "name": "model", "images_per_second": 50000}
ONE_POINT = ["--batch-size", 8, "--threads", 1, "--image-size", 32, "--max-seconds", 0.5]


def test_no_argument_runs_on_synthetic_photos_and_saves_under_results(funnel):
    text = funnel("run", *ONE_POINT, "--label", "my/box").stdout
    (saved,) = (funnel.folder / "results").iterdir()
    lines = text.splitlines()
    assert lines[0].startswith("256 synthetic photos (median 1024×750, ")
    assert lines[1].startswith("Model: an emulated A100 training ResNet-50, 920 img/s")
    assert "Slowest stage: " in text
    assert lines[-1] == f"Saved results/{saved.name}"
    assert saved.name.startswith("my-box-20")
    result = json.loads(saved.read_text())["funnel"]
    assert result["label"] == "my/box"
    assert result["dataset"]["synthetic"]
    names = [stage["name"] for stage in result["points"][0]["stages"]]
    assert names == ["disk_read", "decode", "resize", "augment", "normalize", "collate", "model"]


def test_a_folder_needs_no_config_and_json_is_the_saved_result(funnel, photos):
    done = funnel("run", "photos", *ONE_POINT, "--model-rate=4321", "--json", "-o", "a/b.json")
    assert done.stdout == (funnel.folder / "a/b.json").read_text()
    result = json.loads(done.stdout)["funnel"]
    assert result["dataset"]["items"] == 6
    assert result["config"]["dataset"] == {"path": str(photos)}
    model = result["points"][0]["stages"][-1]
    assert model["emulated"]
    assert model["device_us"] == pytest.approx(1e6 / 4321)


def test_the_result_has_the_documented_shape(funnel, photos):
    sweep = {"threads": [1, 2], "image_size": [16, 24], "decode.backend": ["turbojpeg"]}
    result = funnel.sweep([*LOADER, MODEL], "--data", photos, sweep=sweep)
    assert (result["schema_version"], result["complete"]) == (1, True)
    best = [result["points"][index]["params"]["image_size"] for index in result["best_by_workload"]]
    assert best == [16, 24]
    rows = {row["name"]: row for row in json.loads(funnel.output.read_text())["benchmarks"]}
    assert len(result["points"]) == 4
    for point in result["points"]:
        assert (point["status"], point["emulated"]) == ("ok", True)
        measured = point["measured"]
        assert (measured["low"] is None) == (measured["rounds"] < 5)
        assert point["bottleneck"]["stage"] in point["limits"][0]["stages"]
        assert point["predicted"]["items_per_second"] <= point["limits"][0]["items_per_second"]
        assert point["stages"][1]["backend"] == "turbojpeg"
        assert point["stages"][1]["workers"] == point["params"]["threads"]
        keys = "".join(f"/{key}:{value}" for key, value in sorted(point["params"].items()))
        row = rows["pipeline" + keys]
        assert (row["time_unit"], row["label"]) == ("us", "emulated")
        assert row["real_time"] == pytest.approx(1e6 / measured["items_per_second"], rel=1e-5)
        assert row["cpu_time"] == pytest.approx(measured["cpu_us"], rel=1e-5)
        assert "stage/decode" + keys in rows


def test_the_resolved_config_runs_again(funnel, photos):
    first = funnel.sweep([*LOADER, MODEL], "--data", "photos", "--set", "decode.scaled=true")
    again = funnel.folder / "elsewhere/again.json"
    again.parent.mkdir()
    again.write_text(json.dumps(first["config"]))
    funnel("run", again, "-o", funnel.output)
    assert funnel.result()["config"] == first["config"]
    assert funnel.result()["dataset"] == first["dataset"]


def test_google_benchmarks_compare_accepts_two_results(funnel):
    compare = Path("/usr/share/benchmark/compare.py")
    if not compare.exists():
        pytest.skip("libbenchmark-tools is not installed")
    funnel.env["BENCHMARK_FILTER"] = "nothing"
    for name in ("a.json", "b.json"):
        funnel("run", funnel.config([{"stage": "simulate", "cpu_us": 50}, MODEL]), "-o", name)
    command = [sys.executable, compare, "--no-color", "benchmarks", "a.json", "b.json"]
    done = subprocess.run(command, cwd=funnel.folder, capture_output=True, text=True, check=True)
    assert "pipeline/batch_size:4/image_size:16/threads:2 " in done.stdout
    assert "stage/simulate/batch_size:4" in done.stdout
    assert "nan" not in done.stdout


def test_piped_output_is_plain_and_fits_80_columns(funnel, photos):
    sweep = {"batch_size": [1, 2, 3, 4, 5], "decode.backend": ["opencv", "turbojpeg"]}
    done = funnel("run", funnel.config([*LOADER, MODEL], sweep), "--data", photos, "-o", "o.json")
    text = done.stdout + done.stderr
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text
    assert "DEBUG" not in text


@pytest.mark.parametrize("no_color", [False, True])
def test_a_terminal_gets_a_progress_bar_and_colour_unless_told_not_to(funnel, no_color):
    funnel.env |= {"TERM": "xterm", "NO_COLOR": "1" if no_color else ""}
    screen, terminal = pty.openpty()
    process = funnel.start("run", funnel.config([MODEL]), stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    assert process.wait() == 0
    assert b" s left" in shown
    assert (b"\x1b[" in shown) != no_color


def test_files_of_any_size_can_feed_the_emulated_gpu(funnel, photos):
    result = funnel.sweep([LOADER[0], MODEL], "--data", photos)
    assert result["points"][0]["status"] == "ok"
