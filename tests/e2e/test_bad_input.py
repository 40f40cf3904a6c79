"""Mistakes in the command line, the config and the dataset."""

import os

import pytest

LOADER = [{"stage": "disk_read"}, {"stage": "decode"}, {"stage": "resize"}]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rnu"], 'Did you mean "run"?'),
        (["run", "--thread", "2"], 'Did you mean "--threads"?'),
        (["run", "--threads"], "--threads"),
        (["run", "--threads", "1,x"], "--threads: threads must be a whole number"),
        (["run", "--batch-size", "0"], "from 1 to"),
        (["run", "--model-rate", "fast"], "--model-rate: images_per_second must be a number"),
        (["run", "--set", "decode.scaled"], "NAME.KEY=V1,V2"),
        (["run", "--set", "decode.scald=true"], 'Did you mean "scaled"?'),
        (["run", "pictrues"], 'does not exist. Did you mean "pictures"?'),
        (["run", "--data", "missing"], "missing does not exist"),
        (["run", "pictures", "--data", "pictures"], "given twice"),
        (["run", "pictures", "extra"], 'unexpected argument "extra"'),
        (["run", "pictures"], "no images"),
        (["run", "--plugin-path", "missing"], "missing does not exist"),
        (["run", "-o", "pictures"], "that is a folder"),
        (["run", "-o", "/proc/result.json"], "cannot write /proc/result.json"),
        (["run", "-o", "no/such/result.json"], "/no does not exist"),
        (["run", "-o", "/dev/null"], "not a regular file"),
        (["init", "missing"], "missing does not exist"),
        ([], "funnel --help"),
    ],
)
def test_a_bad_command_line_exits_2_with_the_cause(funnel, arguments, cause):
    (funnel.folder / "pictures").mkdir()
    done = funnel(*arguments, status=2)
    assert cause in done.stderr
    assert done.stdout == ""
    assert not list(funnel.folder.rglob("*.json"))


def test_a_mistake_at_the_last_point_is_found_before_the_first_is_measured(funnel):
    funnel.output.write_text("an earlier result")
    config = funnel.config(LOADER, {"resize.enabled": [True], "decode.enabled": [True, False]})
    error = funnel("run", config, "-o", funnel.output, status=2).stderr
    assert error.startswith(f"funnel: {config}:1:")
    assert "pipeline[2]: resize takes an image, but disk_read gives encoded bytes" in error
    assert funnel.output.read_text() == "an earlier result"


def test_the_result_may_not_replace_the_config(funnel):
    config = funnel.config(LOADER)
    assert "is not a result" in funnel("run", config, "-o", "./config.json", status=2).stderr


def test_missing_hardware_exits_3(funnel):
    config = funnel.config([{"stage": "picky", "backend": "gpu"}])
    assert "no NVIDIA driver" in funnel("run", config, status=3).stderr


@pytest.mark.parametrize("backend", ["opencv", "turbojpeg", "native"])
def test_unreadable_images_are_skipped_and_named(funnel, photos, backend):
    (photos / "empty.jpg").write_bytes(b"")
    (photos / "cut.jpg").write_bytes((photos / "0.jpg").read_bytes()[:900])
    (photos / os.fsdecode(b"\x1b[2J\xff.png")).write_text("no image")
    measure = {"max_seconds": 1, "precision_percent": 100}
    result = funnel.sweep(
        LOADER, "--data", photos, f"--set=decode.backend={backend}", measure=measure
    )
    assert result["dataset"]["items"] == 9
    reasons = {item["path"].split("/")[-1]: item["reason"] for item in result["dataset"]["skipped"]}
    assert sorted(reasons) == ["\x1b[2J\ufffd.png", "cut.jpg", "empty.jpg"]
    assert "truncated" in reasons["cut.jpg"]
    assert "cut.jpg" in funnel.last.stderr
    assert "\x1b" not in funnel.last.stderr


def test_a_dataset_with_no_readable_image_is_an_error(funnel):
    (funnel.folder / "junk").mkdir()
    (funnel.folder / "junk/a.jpg").write_text("no image")
    error = funnel("run", "junk", "-o", funnel.output, status=2).stderr
    assert "no readable image" in error
    assert "junk/a.jpg" in error
    assert not funnel.output.exists()


def test_images_of_different_sizes_cannot_be_batched_for_a_model(funnel, photos):
    dataset = {"synthetic": {"count": 1, "width": 40, "height": 40}}
    other = funnel.sweep(LOADER[:1], dataset=dataset)["dataset"]["path"]
    (photos / "other").symlink_to(other)
    config = funnel.config([*LOADER[:2], {"stage": "picky"}])
    assert "cannot be stacked" in funnel("run", config, "--data", photos, status=2).stderr


def test_a_point_too_large_for_memory_fails_alone(funnel):
    pipeline = [{"stage": "normalize"}, {"stage": "emulated_gpu", "images_per_second": 1e6}]
    sweep = {"batch_size": [1000000, 2], "image_size": 1024}
    large, small = funnel.sweep(pipeline, sweep=sweep, status=1)["points"]
    assert "MB is available" in large["error"]
    assert small["status"] == "ok"


def test_the_result_cannot_replace_a_dataset_file(funnel, photos):
    (funnel.folder / "list.txt").write_text("photos/0.jpg\n")
    done = funnel("run", "--data", "list.txt", "-o", "list.txt", status=2)
    assert "is not a result" in done.stderr
