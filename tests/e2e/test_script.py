"""funnel run and advise on the user's own script, with real PyTorch. What is slow here sleeps."""

import json
import os
import signal
import sys

import pytest
from conftest import eventually, is_gone
from pictures import picture
from test_probe import write
from test_schemas import validator

PYTORCH = os.environ.get("FUNNEL_TEST_PYTORCH")
needs_pytorch = pytest.mark.skipif(not PYTORCH, reason="FUNNEL_TEST_PYTORCH is not set")

PRELUDE = """\
import atexit, json, os, signal, subprocess, sys, threading, time, torch
from torch.utils.data import DataLoader, IterableDataset
def note(*values):
    with open("notes", "a") as notes:
        notes.write(json.dumps(values) + "\\n")
def slow_read(seconds):
    time.sleep(seconds)
class Items:
    def __init__(self, count=100_000, seconds=0.01):
        self.count, self.seconds = count, seconds
    def __len__(self):
        return self.count
    def __getitem__(self, index):
        slow_read(self.seconds)
        return index
"""


def script(funnel, code):
    write(funnel, "body", code)
    write(funnel, "job.py", PRELUDE + (funnel.folder / "body").read_text())
    return ["--", PYTORCH, "job.py"]


def notes(funnel, kind):
    file = funnel.folder / "notes"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [values[1] for values in map(json.loads, lines) if values[0] == kind]


def run(funnel, *arguments, command="run", **keys):
    funnel.last = funnel(command, "--max-seconds=1", "-o", funnel.output, *arguments, **keys)
    return funnel.result()


GUARDED = """
    signal.signal(signal.SIGTERM, lambda *_: note("handler", "term"))
    atexit.register(note, "handler", "exit")
    note("pid", os.getpid())
    note("pid", subprocess.Popen(["sleep", "999"], start_new_session=True).pid)
    def save(name):
        with open(name, "w", buffering=1) as file:
            file.write("begun\\n")
            time.sleep(0.5)
            file.write("whole\\n")
    try:
        for batch in DataLoader(Items(), 4, num_workers=2, worker_init_fn=lambda _: note("pid", os.getpid())):
            note("batch", batch.tolist())
            if batch[0] % 20 == 0:
                threading.Thread(target=save, args=[f"{batch[0]}.ckpt"]).start()
            time.sleep(0.002)
    finally:
        note("handler", "finally")
"""  # noqa: E501


def assert_stopped_safely(funnel):
    assert notes(funnel, "handler") == []
    assert {file.read_text() for file in funnel.folder.glob("*.ckpt")} == {"begun\nwhole\n"}
    assert len(notes(funnel, "pid")) == 4
    assert eventually(lambda: all(map(is_gone, notes(funnel, "pid")[2:])))
    assert eventually(lambda: is_gone(notes(funnel, "pid")[0]))


@needs_pytorch
def test_a_script_gives_an_ordinary_result_and_is_stopped_safely(funnel):
    job = script(funnel, GUARDED)
    result = run(funnel, "--", "sh", "-c", '"$@"; touch went-on', "sh", *job[1:])
    assert "at most 2 times" in funnel.last.stderr
    assert_stopped_safely(funnel)
    assert is_gone(notes(funnel, "pid")[1])
    assert not (funnel.folder / "went-on").exists()
    seen = [index for batch in notes(funnel, "batch") for index in batch]
    assert seen == list(range(len(seen)))

    (point,) = result["points"]
    assert point["params"] == {"batch_size": 4, "threads": 2}
    assert [stage["name"] for stage in point["stages"]][:2] == ["loader", "step"]
    assert point["bottleneck"]["stage"] == "loader"
    assert point["functions"][0]["name"] == "slow_read"
    assert sum(point["loop"]["shares"].values()) == pytest.approx(1)
    assert "stages_not_alone" not in funnel.last.stderr
    validator("result", closed=True).validate(json.loads(funnel.output.read_text()))
    funnel("compare", f"a={funnel.output}", f"b={funnel.output}")
    funnel("report", funnel.output, "-o", "job.html")
    assert "job.py:7" in (funnel.folder / "job.html").read_text()


@needs_pytorch
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_stopping_funnel_stops_the_script_between_steps(funnel, number):
    job = script(funnel, GUARDED)
    process = funnel.start("run", "--max-seconds=99", *job, start_new_session=True)
    eventually(lambda: len(notes(funnel, "batch")) > 8)
    os.killpg(process.pid, number)
    process.communicate()
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    eventually(lambda: is_gone(notes(funnel, "pid")[0]))
    assert_stopped_safely(funnel)
    if number == signal.SIGKILL:
        os.kill(notes(funnel, "pid")[1], signal.SIGKILL)


@needs_pytorch
def test_a_sweep_sets_the_loaders_arguments(funnel):
    code = """
        buffer = torch.zeros(64, dtype=torch.long)
        def reuse(items):
            buffer[: len(items)] = torch.tensor(items)
            return buffer[: len(items)] if not torch.utils.data.get_worker_info() else torch.tensor(items)
        with torch.no_grad():
            list(DataLoader(Items(12, 0), 2))
        loader = DataLoader(Items(), 4, num_workers=1, persistent_workers=True, collate_fn=reuse)
        for batch in loader:
            note(loader.num_workers, batch.tolist())
    """  # noqa: E501
    result = run(funnel, "--threads=0,3", "--batch-size=2", *script(funnel, code))
    assert [point["params"]["threads"] for point in result["points"]] == [0, 3]
    for workers in (0, 3):
        batches = notes(funnel, workers)
        assert batches == [[2 * step, 2 * step + 1] for step in range(len(batches))] != []
    assert "loop_without_gradients" not in funnel.last.stderr
    funnel("report", funnel.output, "-o", "job.html")


@needs_pytorch
def test_workers_are_not_added_to_a_stream_that_they_would_repeat(funnel):
    code = """
        class Stream(IterableDataset):
            def __iter__(self):
                return iter(range(10**9))
        for batch in DataLoader(Stream(), 4):
            note("batch", batch.tolist())
    """
    (point,) = run(funnel, "--threads=2", *script(funnel, code), status=1)["points"]
    assert "would repeat the same items" in point["error"]
    assert notes(funnel, "batch") == []


@needs_pytorch
def test_ranks_change_phase_and_stop_together(funnel):
    code = """
        import torch.distributed as dist
        dist.init_process_group("gloo")
        try:
            for batch in DataLoader(Items(seconds=0.01 * dist.get_rank()), 4, num_workers=1):
                dist.all_reduce(batch)
        finally:
            note("handler", "finally")
    """
    script(funnel, code)
    funnel.env["GLOO_SOCKET_IFNAME"] = "lo"
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    (point,) = run(funnel, "--", PYTORCH, *launch, "--master-port=29611", "job.py")["points"]
    assert [loop["rank"] for loop in point["rank_loops"]] == [1, 0]
    assert (point["bottleneck"]["stage"], point["stages"][0]["workers"]) == ("loader", 2)
    assert notes(funnel, "handler") == []


@needs_pytorch
def test_advise_tries_settings_on_the_training_loader_alone(funnel):
    code = """
        note("validation", DataLoader(Items()).num_workers)
        loader = DataLoader(Items(seconds=0.02), 8)
        for batch in loader:
            time.sleep(0.01)
    """
    result = run(funnel, *script(funnel, code), command="advise", timeout=400)
    fixes = {fix["id"]: fix for fix in result["advice"]}
    assert fixes["more_threads"]["code"].startswith("job.py:18: DataLoader(..., num_workers=")
    assert fixes["fetch_threads"]["code"].startswith("class Items: __getitems__")
    assert {fixes[name]["verdict"] for name in ("more_threads", "fetch_threads")} == {"helps"}
    assert {"persistent_workers", "prefetch"} <= {reason["id"] for reason in result["not_tried"]}
    assert set(notes(funnel, "validation")) == {0}
    assert len(notes(funnel, "validation")) == funnel.last.stderr.count("Start ") <= 18
    validator("result", closed=True).validate(json.loads(funnel.output.read_text()))
    funnel("report", funnel.output, "-o", "job.html")


@needs_pytorch
def test_advise_tries_funnels_decoder_in_place_of_pillows(funnel):
    (funnel.folder / "photos/all").mkdir(parents=True)
    picture(2000, 1500).save(funnel.folder / "photos/all/0.jpg")
    code = """
        from torchvision import datasets, transforms as T
        def seen(image):
            note("native", ["funnel_transform" in sys.modules, "jfif" in image.info, image.size])
            return 0
        STEPS = T.Compose([T.RandomResizedCrop(64, scale=(0.5, 1)), seen])
        for batch in DataLoader(datasets.ImageFolder("photos", STEPS), 2, sampler=[0] * 99_999):
            pass
    """
    result = run(funnel, *script(funnel, code), command="advise", timeout=400)
    [fix] = [fix for fix in result["advice"] if fix["id"] == "native_decode"]
    assert "DecodeRandomCrop(64, scale=(0.5, 1)).image" in fix["code"]
    assert "ImageFolder(..., loader=load)" in fix["code"]
    assert fix["measured_speedup"]
    # Pillow's own crops keep the file's headers.
    seen = {(loaded, headers, *size) for loaded, headers, size in notes(funnel, "native")}
    assert seen == {(False, True, 64, 64), (True, False, 64, 64)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-c", "print('so far'); exit(3)"], "status 3. Its output ends with:\nso far"),
        (["-c", "pass"], "never looped over a PyTorch DataLoader"),
        (["-I", "-c", "pass"], "could not look inside"),
    ],
)
def test_a_script_without_a_loop_is_started_once(funnel, arguments, cause):
    result = run(funnel, "--threads=1,2", "--", sys.executable, *arguments, status=1)
    assert [cause in point["error"] for point in result["points"]] == [True, True]
    assert funnel.last.stderr.count("Start ") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model-rate=5", "--", "python", "x.py"], "--model-rate does not go with a command"),
        (["--", "no-such-program", "x.py"], "cannot run no-such-program"),
        (["--threads=-1", "--", "python", "x.py"], "--threads"),
        (["--loop=x.py:3"], "--loop is for a script"),
    ],
)
def test_mistakes_in_the_command(funnel, arguments, cause):
    assert cause in funnel("run", *arguments, status=2).stderr


def test_one_word_after_the_dashes_may_still_be_a_config(funnel):
    config = funnel.config([{"stage": "emulated_gpu"}])
    config.chmod(0o755)
    funnel("run", "-o", funnel.output, "--", config)
    assert funnel.result()["method"] == "stretches"


def test_stored_advice_on_a_script_opens_whole(funnel):
    funnel("report", funnel.source / "tests/stored_results/version-1-script.json", "-o", "a.html")
    page = (funnel.folder / "a.html").read_text()
    for part in ("train.py:8: DataLoader(", "/home/user/train.py:6", "The training loop"):
        assert part in page
