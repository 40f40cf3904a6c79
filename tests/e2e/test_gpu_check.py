"""funnel-gpu-check, against the test double of CUDA and a stand-in for PyTorch's script."""

import json
import re
import threading
from pathlib import Path

import pytest
from conftest import BUILD, HAS_NVJPEG, ROOT, needs_nvjpeg

DOUBLE = BUILD / "tests/cuda-double/libcuda.so.1"
needs_double = pytest.mark.skipif(not DOUBLE.exists(), reason="built without CUDA")

GEMM = {"stage": "gemm", "backend": "cublas", "n": 8, "k": 8}
SMALL = {"batch_size": 4, "threads": 1, "image_size": 8}


def section(*pipeline, **axes):
    case = {"name": "small", "pipeline": pipeline, "sweep": SMALL | axes}
    return {"max_seconds": 0.02, "cases": [case]}


@pytest.fixture
def check(funnel):
    funnel.program = BUILD / "bin/funnel-gpu-check"
    funnel.env["LD_PRELOAD"] = str(DOUBLE)

    def run(*arguments, status=0, **cases):
        (funnel.folder / "cases.json").write_text(json.dumps(cases))
        run.text = funnel("--cases", "cases.json", "-o", "kept", *arguments, status=status).stdout
        assert (funnel.folder / "kept/gpu-check.txt").read_text() == run.text
        return json.loads((funnel.folder / "kept/gpu-check.json").read_text())["checks"]

    return run


def python_that(funnel, script):
    path = funnel.folder / "python"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def outcomes(rows):
    return [row["outcome"] for row in rows]


def test_without_a_gpu_it_exits_3_with_the_reason(funnel):
    funnel.program = BUILD / "bin/funnel-gpu-check"
    funnel.env["CUDA_VISIBLE_DEVICES"] = ""
    done = funnel(status=3)
    assert done.stdout == ""
    assert re.search("there is no GPU to check: .*(driver|CUDA)", done.stderr)


def test_bad_options_exit_2(funnel):
    funnel.program = BUILD / "bin/funnel-gpu-check"
    assert "--budget" in funnel("--budget", "0", status=2).stderr
    assert "gone.json" in funnel("--cases", "gone.json", status=2).stderr


@needs_double
def test_the_built_in_self_checks_pass(check):
    text = (ROOT / "tools/gpu_check/gpu-check-cases.json").read_text()
    cases = json.loads(re.sub(r"(?m)^\s*//.*", "", text))
    rows = check(self_checks=cases["self_checks"], status=0 if HAS_NVJPEG else 1)
    assert outcomes(rows) == ["passed"] * 7 + ["passed" if HAS_NVJPEG else "failed"]
    assert HAS_NVJPEG or "built without nvjpeg" in rows[-1]["note"]


@needs_double
def test_every_section_runs_and_no_rate_of_the_double_is_shown(funnel, check):
    python = python_that(funnel, """echo '{"items_per_second": 1, "flops": 128}'""")
    config = {"config": "pinned-against-pageable.json", "sweep": SMALL}
    rows = check(
        "--python",
        python,
        overlaps=section({"stage": "h2d", "backend": "cuda"}, GEMM),
        comparisons=section(GEMM),
        configs={"max_seconds": 0.02, "cases": [config]},
    )
    assert outcomes(rows) == ["skipped", "skipped", "passed"]
    assert all("test double has no speed" in row["note"] for row in rows[:2])
    assert "Passed on a test double, not a GPU" in check.text
    assert "/s" not in check.text


@needs_nvjpeg
def test_whole_jobs_are_run_beside_plain_ones(funnel, check):
    python = python_that(funnel, """echo '{"items_per_second": 1}'""")
    jobs = {"max_seconds": 0.05, "checks": ["decode", "model"]}
    decode, model = check("--python", python, status=1, jobs=jobs)
    assert "It ran, but a test double has no speed" in decode["note"]
    # The stand-in cannot run Funnel's own side of it.
    assert model["outcome"] == "failed"


@needs_double
def test_a_wrong_result_fails(funnel, check):
    funnel.env["CUDA_DOUBLE_WRONG"] = "cudnnConvolutionBackwardFilter"
    conv = {"stage": "conv", "backend": "cudnn"}
    (row,) = check(status=1, self_checks=section(conv, **{"conv.mode": ["inference", "training"]}))
    assert (row["outcome"], row["measured"]) == ("failed", "1 of 2 points")
    assert "self-check" in row["note"]


@needs_double
def test_an_older_card_skips_only_the_precisions_that_it_lacks(funnel, check):
    funnel.env["CUDA_DOUBLE_CC"] = "75"
    rows = check(self_checks=section(GEMM, **{"gemm.precision": ["fp32", "tf32", "fp16", "bf16"]}))
    assert outcomes(rows) == ["passed", "skipped"]
    assert rows[0]["measured"] == "2 of 2 points"


@needs_double
def test_a_python_that_was_named_must_have_pytorch(funnel, check):
    python = python_that(funnel, "echo no torch here >&2; exit 3")
    (row,) = check("--python", python, status=1, comparisons=section(GEMM))
    assert row["outcome"] == "failed"
    assert "no torch here" in row["note"]


@pytest.fixture
def driver(funnel):
    """Keeps the NVML double's state in step with the processes that have used the CUDA double."""
    report, state = funnel.folder / "cuda.jsonl", funnel.folder / "nvml.json"
    report.touch()
    del funnel.env["CUDA_VISIBLE_DEVICES"]
    funnel.env |= {
        "CUDA_DOUBLE_REPORT": str(report),
        "CUDA_DOUBLE_DELAY_US": "20000",
        "NVML_DOUBLE_STATE": str(state),
        "LD_LIBRARY_PATH": str(BUILD / "tests/nvml-double"),
    }
    stop = threading.Event()

    def follow():
        lines = [json.loads(line) for line in report.read_text().split("\n")[:-1]]
        calls = {line["pid"]: line["calls"] for line in lines}
        alive = [pid for pid in calls if Path(f"/proc/{pid}").exists()]
        busy = any("cublasGemmEx" in calls[pid] for pid in alive)
        card = {"name": "Card", "bus_id": "0000:0A:00.0", "utilization": 99 * busy}
        card["processes"] = [{"pid": pid, "memory": 1 << 28} for pid in alive]
        state.with_suffix(".new").write_text(json.dumps({"gpus": [card]}))
        state.with_suffix(".new").replace(state)

    def keep_following():
        while not stop.wait(0.05):
            follow()

    follow()
    thread = threading.Thread(target=keep_following)
    thread.start()
    yield
    stop.set()
    thread.join()


@needs_double
@pytest.mark.usefixtures("driver")
def test_doctor_and_watch_are_checked_on_processes_of_known_use(check):
    rows = check(watched=section(GEMM) | {"max_seconds": 3})
    # The last needs PyTorch.
    assert outcomes(rows) == ["passed"] * 4 + ["skipped"]
    assert [row["measured"] for row in rows[1:4]] == ["libraries_only", "idle_context", "computing"]
