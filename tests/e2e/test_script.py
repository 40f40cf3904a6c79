"""funnel run and advise on the user's own script, with real PyTorch. What is slow here sleeps."""

import json
import os
import signal
import sys

import pytest
from conftest import PYTORCH, eventually, is_gone, needs_pytorch, state_of
from test_probe import write
from test_python import build_driver
from test_schemas import validator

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


def run(funnel, *arguments, command="run", **keys):
    is_timed = any(str(word).startswith("--max-seconds") for word in arguments)
    options = ["-o", funnel.output, *([] if is_timed else ["--max-seconds=1"])]
    funnel.last = funnel(command, *options, *arguments, **keys)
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


def assert_stopped_safely(funnel, notes):
    assert notes("handler") == []
    assert {file.read_text() for file in funnel.folder.glob("*.ckpt")} == {"begun\nwhole\n"}
    assert len(notes("pid")) == 4
    assert eventually(lambda: all(map(is_gone, notes("pid")[2:])))
    assert eventually(lambda: is_gone(notes("pid")[0]))


@needs_pytorch
def test_a_script_gives_an_ordinary_result_and_in_place_is_stopped_safely(funnel, notes):
    job = script(funnel, GUARDED)
    result = run(funnel, "--in-place", "--", "sh", "-c", '"$@"; touch went-on', "sh", *job[1:])
    assert "at most 2 times" in funnel.last.stderr
    assert_stopped_safely(funnel, notes)
    assert is_gone(notes("pid")[1])
    assert not (funnel.folder / "went-on").exists()
    seen = [index for batch in notes("batch") for index in batch]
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
def test_accumulated_batches_and_a_slow_first_step_are_timed_as_whole_steps(funnel):
    code = """
        batches = iter(DataLoader(range(10**6), 16))
        for update in range(10**6):
            [next(batches) for _ in range(8)]
            time.sleep(0.08 if update else 3)
        """
    (point,) = run(funnel, *script(funnel, code))["points"]
    # No step is shorter than its sleep, and the first would make them look many times longer.
    for rate in (point["measured"], point["stages"][1]):
        assert 400 < rate["items_per_second"] <= 1601
    assert point["loop"]["shares"]["stalls"] < 0.5


@needs_pytorch
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_in_place_stopping_funnel_stops_the_script_between_steps(funnel, notes, number):
    job = script(funnel, GUARDED)
    process = funnel.start("run", "--in-place", "--max-seconds=99", *job, start_new_session=True)
    eventually(lambda: len(notes("batch")) > 8)
    os.killpg(process.pid, number)
    process.communicate()
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    eventually(lambda: is_gone(notes("pid")[0]))
    assert_stopped_safely(funnel, notes)
    if number == signal.SIGKILL:
        os.kill(notes("pid")[1], signal.SIGKILL)


@needs_pytorch
def test_each_start_finds_the_users_checkpoints_and_leaves_them(funnel, notes):
    out = funnel.folder / "out"
    out.mkdir()
    for name in ("best.pt", "epoch7.pt"):
        (out / name).write_text("weeks of training")
    code = """
        import glob, logging, safetensors.torch, shutil
        note("found", sorted(os.listdir("out")) + [open("out/best.pt").read()])
        note("pid", subprocess.Popen(["sleep", "999"], start_new_session=True).pid)
        os.close(os.open("out/lock", os.O_CREAT | os.O_EXCL))
        logging.basicConfig(filename="out/log", filemode="w")
        for step, batch in enumerate(DataLoader(Items(), 4, num_workers=1)):
            logging.warning("step")
            for old in glob.glob("out/epoch*"):
                os.remove(old)
            torch.save(step, "out/best.pt")
            safetensors.torch.save_file({"batch": batch}, f"out/epoch{step}")
            assert torch.load("out/best.pt") == step
            assert safetensors.torch.load_file(*glob.glob("out/epoch*"))["batch"].equal(batch)
    """
    job = script(funnel, code)
    before = state_of(funnel.folder)
    (point,) = run(funnel, "--repeat=2", *job)["points"]
    assert point["status"] == "ok"
    funnel.output.unlink()
    assert state_of(funnel.folder) == before
    starts = funnel.last.stderr.count("Start ")
    assert notes("found") == [["best.pt", "epoch7.pt", "weeks of training"]] * starts
    assert starts >= 2
    assert all(map(is_gone, notes("pid")))


@needs_pytorch
def test_a_script_that_only_looks_at_a_batch_is_not_left_to_train(funnel):
    job = script(funnel, "next(iter(DataLoader(Items())))\ntime.sleep(999)")
    (point,) = run(funnel, "--loop-timeout=20", *job, status=1)["points"]
    assert "took a few from a loader, and then no more" in point["error"]


@pytest.mark.parametrize("options", [[], ["--in-place"]])
def test_a_script_whose_loop_is_not_found_is_stopped(funnel, notes, options):
    job = ["--", "sh", "-c", """echo '["pid", '$$']' >notes; exec sleep 999"""]
    result = run(funnel, "--loop-timeout=3", "--threads=1,2", *options, *job, status=1)
    assert "Stopped after 3 s without a batch" in result["points"][1]["error"]
    assert "--loop-timeout" in result["points"][1]["error"]
    assert [is_gone(pid) for pid in notes("pid")] == [True]


@needs_pytorch
def test_a_sweep_sets_the_loaders_arguments(funnel, notes):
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
        batches = notes(workers)
        assert batches == [[2 * step, 2 * step + 1] for step in range(len(batches))] != []
    assert "loop_without_gradients" not in funnel.last.stderr
    changed = result["points"][0]["stages"][0]["facts"]["description"]
    assert changed.endswith("changed the loaders at job.py:22 and job.py:23")
    funnel("report", funnel.output, "-o", "job.html")


@needs_pytorch
def test_workers_are_not_added_to_a_stream_that_they_would_repeat(funnel, notes):
    code = """
        class Stream(IterableDataset):
            def __iter__(self):
                return iter(range(10**9))
        for batch in DataLoader(Stream(), 4):
            note("batch", batch.tolist())
    """
    (point,) = run(funnel, "--threads=2", *script(funnel, code), status=1)["points"]
    assert "would repeat the same items" in point["error"]
    assert notes("batch") == []


@needs_pytorch
def test_ranks_change_phase_and_stop_together(funnel, notes):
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
    assert notes("handler") == []
    # Both ranks have the same batches, which count once: no more than the slower one can read.
    assert point["measured"]["items_per_second"] < 150


@needs_pytorch
def test_held_batches_stay_whole_and_with_their_own_loader(funnel, notes):
    code = """
        import dataclasses
        @dataclasses.dataclass
        class Batch:
            values: torch.Tensor
        buffer = torch.zeros(4, dtype=torch.long)
        def reuse(items):
            return Batch(buffer.copy_(torch.tensor(items)))
        others = DataLoader(range(10**6, 10**7), 2)
        for batch, other in zip(DataLoader(Items(seconds=0.001), 4, collate_fn=reuse), others):
            note("pair", [batch.values[0].item(), other[0].item()])
            time.sleep(0.005)
    """
    run(funnel, *script(funnel, code))
    pairs = notes("pair")
    assert pairs == [[4 * step, 10**6 + 2 * step] for step in range(len(pairs))] != []
    assert "stages_not_alone" not in funnel.last.stderr


@needs_pytorch
@pytest.mark.parametrize("cycled", ["loader", "batch for _, batch in enumerate(loader)"])
def test_a_loop_that_leads_with_a_cycle_is_timed_with_all_its_items(funnel, notes, cycled):
    code = f"""
        from itertools import cycle
        loader = DataLoader(range(12), 4)
        for few, many in zip(cycle({cycled}), DataLoader(range(10**7), 2)):
            note("pair", [few[0].item(), many[0].item()])
            time.sleep(0.005)
    """
    (point,) = run(funnel, *script(funnel, code))["points"]
    pairs = notes("pair")
    assert pairs == [[4 * (step % 3), 2 * step] for step in range(len(pairs))]
    assert point["status"] == "ok"
    loop = point["loop"]
    assert loop["items_per_second"] * loop["seconds"] == pytest.approx(6 * loop["steps"], rel=0.2)


@needs_pytorch
def test_a_get_batch_that_depends_on_the_loop_is_never_called_early(funnel, notes):
    code = """
        class Data:
            def get_batch(self):
                return torch.tensor([self.step])
        data, optimizer = Data(), torch.optim.SGD([torch.zeros(1, requires_grad=True)])
        for data.step in range(10**6):
            note("batch", data.get_batch().item())
            time.sleep(0.005)
            optimizer.step()
    """
    (point,) = run(funnel, *script(funnel, code))["points"]
    assert notes("batch") == list(range(len(notes("batch"))))
    assert point["stages"][0]["name"] == "step"


@needs_pytorch
def test_a_script_that_ends_at_its_second_epochs_first_batch_is_timed(funnel):
    code = """
        loader = DataLoader(range(40), 1)
        for epoch in range(2):
            for batch in loader:
                time.sleep(0.01)
                if epoch:
                    break
            time.sleep(0 if epoch else 1)
    """
    (point,) = run(funnel, "--max-seconds=9", *script(funnel, code))["points"]
    # A whole epoch sleeps for 1.4 s.
    assert point["measured"]["items_per_second"] <= 40 / 1.4


def plain_script(funnel, code):
    write(funnel, "job.py", code)
    funnel.env["PYTHONPATH"] = str(funnel.source / "python")
    return ["--", sys.executable, "job.py"]


def test_a_loop_without_a_loader_is_one_stage_and_waits_for_its_own_gpu(funnel):
    build_driver(funnel)
    code = """
        import ctypes, time, funnel_bench
        driver = ctypes.CDLL("./driver.so")
        for step in range(10**6):
            # Every wait for the GPU fails, and the mock refuses any call on the first of its two.
            driver.launch(710)
            time.sleep(0.01)
            funnel_bench.step(items=5)
    """
    result = run(funnel, *plain_script(funnel, code), command="advise")
    ((step,),) = [point["stages"] for point in result["points"]]
    assert (step["name"], step["facts"]["device"]) == ("step", "Fake")
    assert 0 < step["items_per_second"] <= 501
    assert (result["advice"], result["settled"]) == ([], True)
    assert funnel.last.stderr.count("Start ") == 1
    funnel("report", funnel.output, "-o", "job.html")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-c", "print('so far'); exit(3)"], "The script ended with status 3."),
        (["-c", "pass"], "saw no loop in the script"),
        (["-I", "-c", "pass"], "started without -I"),
    ],
)
def test_a_script_without_a_loop_is_started_once(funnel, arguments, cause):
    result = run(funnel, "--threads=1,2", "--", sys.executable, *arguments, status=1)
    assert [cause in point["error"] for point in result["points"]] == [True, True]
    assert funnel.last.stderr.count("Start ") == 1
    assert ("output ends with:\nso far" in funnel.last.stderr) == ("status 3" in cause)
    assert "so far" not in funnel.output.read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model=x", "--", "python", "x.py"], "--model does not go with a command"),
        (["--", "no-such-program", "x.py"], "cannot run no-such-program"),
        (["--threads=-1", "--", "python", "x.py"], "--threads"),
        (["--loop=x.py:3"], "--loop is for a script"),
        (["--in-place"], "--in-place is for a script"),
        (["--allow-network"], "--allow-network is for a script"),
        (["--loop-timeout=soon", "--", "python", "x.py"], "--loop-timeout"),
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


def test_a_short_script_does_not_end_unmeasured_while_the_disk_is_slow(funnel):
    funnel.preload("""int rename(const char* from, const char* to) {
        return usleep(700000) || renameat(AT_FDCWD, from, AT_FDCWD, to);
    }""")
    code = """
        import time, funnel_bench
        for _ in range(60):
            funnel_bench.step()
            time.sleep(0.005)
    """
    result = run(funnel, "--in-place", *plain_script(funnel, code))
    assert result["points"][0]["status"] == "ok"


def test_advice_gives_up_on_a_script_that_never_returns_to_its_loop(funnel):
    code = """
        import os, time, funnel_bench
        while os.path.exists("has-run"):
            funnel_bench.step()
            time.sleep(0.005)
        open("has-run", "w").close()
        for _ in range(150):
            funnel_bench.step()
            time.sleep(0.005)
    """
    options = ["--in-place", "--loop-timeout=3", "--max-seconds=5"]
    result = run(funnel, *options, *plain_script(funnel, code), command="advise")
    assert "gave no answer in time" in result["warnings"][0]["message"]
    assert funnel.last.stderr.count("Start ") == 2
