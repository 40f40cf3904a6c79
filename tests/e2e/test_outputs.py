"""No output replaces a file, unless that is empty or of the kind being written."""

import json
import os
import shutil
import sys

import pytest
from conftest import BUILD, ROOT
from test_gpu_check import GEMM, section

sys.path.insert(0, str(ROOT / "python"))
import funnel_bench

RESULT = ROOT / "tests/stored_results/version-1.json"
EARLIER = ROOT / "tests/stored_outputs"
STARTS = ["--", "sh", "-c", "sleep 0.3; touch started"]
SIMULATE = [{"stage": "simulate"}]

# The ending of the output, and the command with OUT for it.
WRITERS = {
    "run": (".json", ["run", "config.json", "-o", "OUT"]),
    "resume": (".json", ["run", "config.json", "--resume", "-o", "OUT"]),
    "advise": (".json", ["advise", "config.json", "-o", "OUT"]),
    "script": (".json", ["run", "-o", "OUT", *STARTS]),
    "watch": (".json", ["watch", "-o", "OUT", *STARTS]),
    "pid": (".json", ["watch", "--pid", os.getpid(), "--no-probe", "--duration=0.1", "-o", "OUT"]),
    "processes": (".json", ["watch", "-o", "OUT"]),
    "trace": (".json", ["watch", "--trace", "OUT", *STARTS]),
    "init": (".json", ["init", "-o", "OUT"]),
    **{end: ("." + end, ["report", RESULT, "-o", "OUT"]) for end in ("html", "md", "csv", "svg")},
}
USERS_FILES = [
    b"import torch\n",
    b"PK\x03\x04\x00\xff" * 9,
    b"\n",
    b'{"funnel": {"visits": 9}, "benchmarks": [], "context": {}, "processes": [{"pid": 1}]}',
    b'{"notes": "mine", "run": {"funnel": {"schema_version": 1}, "watch_schema_version": 1}}',
    b'{"watch_schema_version": 1, "funnel": {"schema_version": 1}}\n' * 2,
    b'{"traceEvents":[{"ph":"X","name":"aten::conv2d","ts":0,"dur":1}]}',
    b"# Funnel report: sales in May\n\nVisits rose.\n",
    b'<!DOCTYPE html>\n<html lang="en">\n<head>\n<title>Funnel report: sales</title>',
    b'"label","status"\r\n"cat","checked"\r\n',
    b'<svg xmlns="http://www.w3.org/2000/svg" width="9" role="img">\n<title>Logo</title></svg>',
]


def write(funnel, writer, name, status=0):
    funnel.config(SIMULATE)
    words = [name if word == "OUT" else word for word in WRITERS[writer][1]]
    # Around a command, watch leaves the usual statuses to that.
    is_around = words[0] == "watch" and "--" in words
    return funnel(*words, status=125 if status and is_around else status)


def refused(funnel, writer, file):
    before = file.read_bytes()
    assert f"{file.name} exists, and is not" in write(funnel, writer, file.name, 2).stderr
    assert file.read_bytes() == before
    assert not (funnel.folder / "started").exists()


def replaced(funnel, writer, file):
    os.utime(file, (0, 0))
    write(funnel, writer, file.name)
    assert file.stat().st_size > 0
    assert file.stat().st_mtime > 0


@pytest.mark.parametrize("writer", WRITERS)
def test_a_users_file_is_refused_before_the_work_starts(funnel, writer):
    file, link = (funnel.folder / (name + WRITERS[writer][0]) for name in ("mine", "link"))
    link.symlink_to(file.name)
    for content in USERS_FILES:
        file.write_bytes(content)
        refused(funnel, writer, file)
    refused(funnel, writer, link)


@pytest.mark.parametrize("writer", sorted(set(WRITERS) - {"script", "init", "advise", "resume"}))
def test_an_empty_file_and_then_its_own_are_replaced(funnel, writer):
    file = funnel.folder / ("out" + WRITERS[writer][0])
    file.touch()
    for _ in range(2):
        replaced(funnel, writer, file)


@pytest.mark.parametrize("earlier", sorted(EARLIER.iterdir()), ids=lambda path: path.name)
def test_what_an_earlier_release_wrote_is_replaced(funnel, earlier):
    writer = earlier.stem if earlier.suffix == ".json" else earlier.suffix[1:]
    file = funnel.folder / earlier.name
    # As Git may have checked it out.
    content = earlier.read_bytes().replace(b"\r", b"").replace(b"\n", b"\r\n")
    file.write_bytes(content)
    replaced(funnel, writer, file)


def test_funnels_own_kinds_do_not_replace_each_other(funnel):
    kinds = {"run": RESULT} | {path.stem: path for path in EARLIER.glob("*.json")}
    for kind, path in kinds.items():
        shutil.copy(path, funnel.output)
        for writer in {"init", *kinds} - {kind}:
            refused(funnel, writer, funnel.output)


def test_a_link_to_nothing_is_followed_and_stays(funnel):
    funnel.output.symlink_to("kept.json")
    write(funnel, "watch", funnel.output)
    assert funnel.output.is_symlink()
    assert "timeline" in json.loads((funnel.folder / "kept.json").read_text())
    (funnel.folder / "circle").symlink_to("circle")
    assert "circle" in write(funnel, "watch", "circle", 2).stderr
    assert (funnel.folder / "circle").is_symlink()


@pytest.mark.parametrize("duration", [[], ["--duration=0.2"]])
def test_what_the_job_wrote_meanwhile_is_kept(funnel, duration):
    (funnel.folder / "out-2.json").write_text("taken")
    job = "echo trace > trace.json; sleep 1; echo metrics > out.json"
    done = funnel("watch", "-o", "out.json", "--trace=trace.json", *duration, "--", "sh", "-c", job)
    texts = {file.name: file.read_text() for file in funnel.folder.iterdir()}
    assert (texts["out.json"], texts["trace.json"]) == ("metrics\n", "trace\n")
    assert texts["out-2.json"] == "taken"
    assert json.loads(texts["out-3.json"])["exit_status"] == 0
    assert "traceEvents" in texts["trace-2.json"]
    assert "wrote out.json meanwhile, so Funnel saves to out-3.json" in done.stderr


def test_what_was_written_while_funnel_waited_for_the_disk_is_kept(funnel):
    funnel.preload('int fsync(int _) { return write(creat("out.json", 0600), "mine", 4) - 4; }')
    funnel("watch", "-o", "out.json", "--", "true")
    assert funnel.output.read_text() == "mine"
    assert json.loads((funnel.folder / "out-2.json").read_text())["exit_status"] == 0


def test_what_a_stage_wrote_meanwhile_is_kept(funnel, python):
    entry = python("def f(batch):\n    Path('out.json').write_text('mine')", role="model")
    done = funnel("run", funnel.config([entry], {"batch_size": [2, 4]}), "-o", "out.json")
    assert funnel.output.read_text() == "mine"
    assert done.stdout.endswith("Saved out-2.json\n")
    assert json.loads((funnel.folder / "out-2.json").read_text())["funnel"]["complete"]


def test_plugin_new_leaves_a_project_alone(funnel):
    mine = funnel.folder / "CMakeLists.txt"
    mine.write_text("mine")
    assert "CMakeLists.txt" in funnel("plugin", "new", "blur", "--dir=.", status=2).stderr
    assert (list(funnel.folder.iterdir()), mine.read_text()) == ([mine], "mine")


@pytest.mark.parametrize("name", ["gpu-check.json", "gpu-check.txt"])
def test_the_gpu_check_leaves_a_users_file_alone(funnel, name):
    funnel.program = BUILD / "bin/funnel-gpu-check"
    (funnel.folder / name).write_text("Device: my notes")
    assert f"{name} exists, and is not" in funnel("-o", ".", status=2).stderr
    assert (funnel.folder / name).read_text() == "Device: my notes"


def test_the_gpu_check_replaces_its_own_report(gpu):
    gpu.program = BUILD / "bin/funnel-gpu-check"
    del gpu.env["CUDA_VISIBLE_DEVICES"]
    (gpu.folder / "cases.json").write_text(json.dumps({"self_checks": section(GEMM)}))
    for _ in range(2):
        done = gpu("--cases=cases.json", "-o", "kept")
        assert (gpu.folder / "kept/gpu-check.txt").read_text() == done.stdout
    assert len(list((gpu.folder / "kept").iterdir())) == 2


def test_the_python_api_follows_the_same_rule(funnel, monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD / 'bin'}:{os.environ['PATH']}")
    result, mine = funnel_bench.load(RESULT), funnel.folder / "README.md"
    mine.write_text("# Mine\n")
    for attempt in (
        result.save,
        result.report,
        lambda path: funnel_bench.run(funnel.config(SIMULATE), output=path),
        lambda path: funnel_bench.watch(path).__enter__(),
    ):
        with pytest.raises(funnel_bench.BadInput, match="exists, and is not"):
            attempt(mine)
        assert mine.read_text() == "# Mine\n"

    with funnel_bench.watch(funnel.output, quiet=True) as diagnosis:
        funnel.output.write_text("metrics")
    assert (funnel.output.read_text(), diagnosis.pid) == ("metrics", os.getpid())
    with pytest.raises(funnel_bench.BadInput):
        result.save(funnel.folder / "out-2.json")
    for _ in range(2):
        result.save(funnel.folder / "copy.json")
    assert (funnel.folder / "copy.json").read_bytes() == RESULT.read_bytes()
