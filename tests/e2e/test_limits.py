"""The limits of docs/reference/limits.md, under a cap on memory."""

import json
import re
import resource

import pytest
from PIL import Image
from test_machine import pretend

SIMULATE = {"stage": "simulate"}
GPU = {"stage": "emulated_gpu", "images_per_second": 1e6}
LOADER = [{"stage": "disk_read"}, {"stage": "decode", "backend": "turbojpeg"}, {"stage": "resize"}]


def run_capped(funnel, config, *arguments, megabytes=1500, limit=resource.RLIMIT_AS):
    """The exit status, and standard error in one line."""
    if re.search(r"\nFUNNEL_SANITIZER:\w+=\w", (funnel.build / "CMakeCache.txt").read_text()):
        pytest.skip("a sanitizer needs terabytes of address space")
    cap = megabytes * 10**6
    # Each arena of malloc reserves 64 MiB, and their number follows the cores.
    funnel.env["MALLOC_ARENA_MAX"] = "2"
    process = funnel.start(
        *("run", config, "-o", funnel.output, *arguments),
        preexec_fn=lambda: resource.setrlimit(limit, (cap, cap)),
    )
    errors = process.communicate(timeout=60)[1]
    return process.returncode, " ".join(errors.split())


def under_cgroup(funnel, megabytes):
    pretend(
        funnel,
        {
            "proc/self/cgroup": "0::/job\n",
            "proc/self/mountinfo": "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n",
            "sys/fs/cgroup/job/memory.max": f"{megabytes * 10**6}\n",
        },
    )


def stages(count, **keys):
    return [SIMULATE | {"name": f"s{number}"} | keys for number in range(count)]


def numbers(count):
    return list(range(1, count + 1))


TOO_LARGE = {
    "over 1 MiB": {"name": "x" * 2**20},
    "up to 100,000 values": {"sweep": {"threads": [1] * 100_000}},
    "up to 2,000 keys": {"sweep": {f"k{number}": 1 for number in range(2001)}},
    "each of up to 256 bytes": {"k" * 400_000: [1] * 90_000},
    "from 1 to 100 stages": {"pipeline": stages(101)},
    "has 90,000 points, and the most is 20,000": {"sweep": {"batch_size": numbers(90_000)}},
    "has 1,000,000,000 points": {
        "sweep": dict.fromkeys(["batch_size", "threads", "image_size"], numbers(1000))
    },
    "the plan of 20,000 points": {
        "pipeline": stages(100),
        "sweep": {"batch_size": numbers(20_000)},
    },
    "the plan of 1,000 points": {
        "pipeline": [SIMULATE | {"lane": "x" * 900_000}],
        "sweep": {"batch_size": numbers(1000)},
    },
    "threads must be a whole number from 1 to 1024": {"sweep": {"threads": 1025}},
    "batch_size must be a whole number from 1 to 1048576": {"sweep": {"batch_size": 2**20 + 1}},
    "image_size must be a whole number from 1 to 16384": {"sweep": {"image_size": 16385}},
    "prefetch must be a whole number from 1 to 1024": {"pipeline": [GPU | {"prefetch": 1025}]},
    "have 5,000 workers, and the most is 4,096": {"pipeline": stages(5, threads=1000)},
    "Batches of 100,000 take 5,033,174 MB: lower batch_size": {
        "pipeline": [{"stage": "normalize"}, GPU],
        "sweep": {"batch_size": 100_000, "image_size": 1024},
    },
    "even the smallest point is too large for memory": {"sweep": {"threads": [999, 1000]}},
    "The queues between lanes take": {
        "pipeline": [{"stage": "normalize", "threads": 2}, SIMULATE | {"prefetch": 1000}],
        "sweep": {"batch_size": 1, "image_size": 512},
    },
}


@pytest.mark.parametrize("cause", TOO_LARGE)
def test_past_a_limit_nothing_is_measured(funnel, cause):
    (funnel.folder / "c.json").write_text(json.dumps({"pipeline": [SIMULATE]} | TOO_LARGE[cause]))
    status, errors = run_capped(funnel, "c.json", megabytes=500)
    assert (status, cause in errors) == (2, True), errors[:1000]
    assert not funnel.output.exists()


def test_deep_nesting_is_refused(funnel):
    (funnel.folder / "c.json").write_text('{"pipeline": ' + "[" * 500_000 + "]" * 500_000 + "}")
    status, errors = run_capped(funnel, "c.json", megabytes=500)
    assert (status, "nested more than 64 deep" in errors) == (2, True), errors


@pytest.mark.parametrize(
    ("limit", "flag"), [(resource.RLIMIT_AS, "v"), (resource.RLIMIT_DATA, "d")]
)
def test_a_point_over_a_ulimit_is_refused_and_the_rest_go_on(funnel, limit, flag):
    sweep = {"batch_size": [1000, 2], "image_size": 224}
    config = funnel.config([{"stage": "normalize"}, GPU], sweep)
    assert run_capped(funnel, config, limit=limit)[0] == 1
    large, small = funnel.result()["points"]
    assert (large["out_of_memory"], small["status"]) == (True, "ok")
    assert f"1,500 MB is available under ulimit -{flag}" in large["error"]


def test_many_workers_on_large_images_are_refused_after_one_image(funnel):
    (funnel.folder / "large").mkdir()
    Image.new("RGB", (2000, 1000)).save(funnel.folder / "large/0.jpg")
    under_cgroup(funnel, 1000)
    result = funnel.sweep(LOADER, "--data=large", "--threads=200,1", status=1)
    many, one = result["points"]
    assert (many["out_of_memory"], one["status"]) == (True, "ok")
    assert "and 900 MB is available. 200 workers take 2,41" in many["error"]
    assert "lower threads" in many["error"]
    assert "try a smaller one" not in funnel.last.stdout


def test_one_large_image_that_comes_first_refuses_nothing(funnel, python):
    (funnel.folder / "data").mkdir()
    for width in range(8, 508):
        Image.new("RGB", (width, 8)).save(funnel.folder / f"data/{width}.jpg")
    spy = python("def f(x):\n note(x.shape[1])\n return x", role="transform")
    funnel.sweep([*LOADER[:2], spy], "--data=data", "--threads=1")
    Image.new("RGB", (3000, 2000)).save(funnel.folder / f"data/{python.notes()[0]}.jpg")
    under_cgroup(funnel, 1000)
    pipeline = [*LOADER, SIMULATE | {"wait_us": 20_000}]
    assert funnel.sweep(pipeline, "--data=data", "--threads=32")["points"][0]["status"] == "ok"


def test_a_stage_that_takes_the_memory_itself_is_stopped(funnel, python):
    under_cgroup(funnel, 200)
    code = """
        def f(x):
            held = b"x" * 120_000_000
            Path("root/sys/fs/cgroup/job/memory.current").write_text("199000000")
            time.sleep(60)
    """
    (point,) = funnel.sweep([python(code, name="model")], status=1)["points"]
    assert point["out_of_memory"]
    assert "stopped before memory ran out" in point["error"]
