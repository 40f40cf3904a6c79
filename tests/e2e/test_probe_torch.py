"""The probe of funnel watch on real PyTorch. What is slow here sleeps, by a wide margin."""

import json
import shutil

import pytest
from conftest import PYTORCH, needs_pytorch
from test_probe import plainly, watch, write

pytestmark = needs_pytorch

JOB = """\
import os, random, sys, time, torch
from torch.utils.data import DataLoader, Dataset

def slow_read():
    time.sleep(0.02)

class Items(Dataset):
    def __init__(self, count, slow):
        self.count, self.slow = count, slow
    def __len__(self):
        return self.count
    def __getitem__(self, index):
        if self.slow:
            slow_read()
        return torch.randn(3) + random.random()

if __name__ == "__main__":
    torch.manual_seed(1), random.seed(1), torch.set_num_threads(1)
    context = sys.argv[1] or None
    slow = os.environ.get("RANK", "1") == "1"
    keys = {"num_workers": 1, "multiprocessing_context": context} if context else {}
    train = DataLoader(Items(48, slow), 4, shuffle=True, persistent_workers=bool(context), **keys)
    weights = torch.zeros(3)
    for epoch in range(3):
        for batch in train:
            weights += batch.sum(0)
            time.sleep(0 if slow else 0.02)
        with torch.no_grad():
            for batch in DataLoader(Items(40, False), 2):
                weights += batch.sum(0)
    print(weights.tolist())
"""


@pytest.mark.parametrize("context", ["", "fork", "spawn", "forkserver"])
def test_the_loop_and_its_slow_function(funnel, context):
    write(funnel, "job.py", JOB)
    seen = watch(funnel, PYTORCH, "job.py", context, options=["--trace", "job.trace"])
    events = json.loads((funnel.folder / "job.trace").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    phases = [one["name"] for one in slices if one["tid"] == one["pid"]]
    assert phases.count("wait") == 3 * (11 + 19)
    assert ("fetch" in phases) == bool(context)
    assert "slow_read" in [one["name"] for one in slices if one["tid"] != one["pid"]]
    # Validation has more steps, and is not the loop.
    assert seen["loop"]["steps"] == 36
    shares = seen["loop"]["shares"]
    assert sum(shares.values()) == pytest.approx(1)
    assert max(shares, key=shares.get) == "data_wait"
    periods = seen["loop_timeline"]
    waited = sum(period["seconds"] * period["shares"]["data_wait"] for period in periods)
    assert waited == pytest.approx(seen["loop"]["seconds"] * shares["data_wait"], rel=1e-4)
    funnel("report", funnel.output, "-o", "job.html")
    assert "seconds since the first batch" in (funnel.folder / "job.html").read_text()
    first = seen["functions"][0]
    assert (first["name"], first["line"], first["caller"]) == ("slow_read", 5, "__getitem__")
    assert first["process"] == ("worker" if context else "main")
    if context in ("", "fork"):
        assert funnel.last.stdout == plainly(funnel, PYTORCH, "job.py", context).stdout


def test_each_rank_of_torchrun(funnel):
    write(funnel, "job.py", JOB)
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    seen = watch(funnel, PYTORCH, *launch, "job.py", "fork")
    assert [(loop["rank"], loop["steps"]) for loop in seen["rank_loops"]] == [(1, 36), (0, 36)]
    assert seen["functions"][0]["name"] == "slow_read"


def test_an_isolated_python_runs_on_and_the_verdict_says_what_is_missing(funnel):
    write(funnel, "job.py", JOB)
    seen = watch(funnel, PYTORCH, "-I", "job.py", "")
    assert (seen["loop"], seen["functions"][0]["name"]) == (None, "slow_read")
    assert "without -I" in seen["findings"][0]["message"]


@pytest.mark.parametrize(
    ("loop", "items"),
    [
        ("zip(many, cycle(few))", 64),
        ("zip(itertools.cycle(opened), many)", 64),
        ("zip(cycle(few))", 56),
        ("cycle(zip(few, many))", 64),
        ("([batch] for _, batch in cycle(enumerate(few)))", 56),
        ("cycle([batch] for batch in itertools.chain(few, few))", 56),
    ],
)
def test_batches_that_a_cycle_repeats_are_counted_and_unchanged(funnel, loop, items):
    code = f"""\
        import itertools, time, torch
        from itertools import cycle
        from torch.utils.data import DataLoader
        many, few = DataLoader(range(8 * 100), 8), DataLoader(range(56 * 5), 56)
        opened = iter(few) if "opened" in {loop!r} else None
        batches = {loop}
        for parts in itertools.islice(batches, 100):
            print(max(parts, key=len)[0].item())
            time.sleep(0.002)
        """
    write(funnel, "job.py", code)
    seen = watch(funnel, PYTORCH, "job.py")["loop"]
    assert funnel.last.stdout.split() == [str(56 * (step % 5)) for step in range(100)]
    assert seen["steps"] == 100
    # The warm-up takes one to four steps.
    assert seen["items_per_second"] * seen["seconds"] == pytest.approx(97 * items, rel=0.04)


@pytest.mark.parametrize("grows", ["nothing", "batch", "weights"])
def test_steps_that_slow_are_a_leak_only_if_their_work_stays_the_same(funnel, grows):
    code = """\
        import sys, time, torch
        size = lambda what: 10 + step * (sys.argv[1] == what)
        step, collate = 0, lambda _: torch.zeros(size("batch"))
        weights = [torch.zeros(1, requires_grad=True) for _ in range(200)]
        optimizer = torch.optim.SGD(weights, 0.1)
        for batch in torch.utils.data.DataLoader(range(120), collate_fn=collate):
            for weight in weights[: size("weights")]:
                weight.grad = torch.zeros(1)
            optimizer.step()
            step += 1
            time.sleep(0.01 + 0.0005 * step)
        """
    write(funnel, "job.py", code)
    findings = [finding["id"] for finding in watch(funnel, PYTORCH, "job.py", grows)["findings"]]
    assert ("slowing_down" in findings) == (grows == "nothing")


def test_a_stream_with_one_shard(funnel):
    code = """\
        import time, torch
        class Stream(torch.utils.data.IterableDataset):
            def __iter__(self):
                for index in range(100 if torch.utils.data.get_worker_info().id == 0 else 0):
                    time.sleep(0.02)
                    yield index
        print(sum(len(batch) for batch in torch.utils.data.DataLoader(Stream(), 4, num_workers=2)))
        """
    write(funnel, "job.py", code)
    seen = watch(funnel, PYTORCH, "job.py")
    assert funnel.last.stdout == "100\n"
    assert "Only 1 of 2 workers for Stream" in seen["findings"][0]["message"]


def test_a_wait_that_the_gpu_covers_is_not_lost(funnel):
    if not (funnel.build / "tests/nvml-double").exists():
        pytest.skip("built without the double of NVML")
    code = """\
        import json, os, sys, time
        busy = int(sys.argv[1])
        work = [{"pid": os.getpid(), "percent": busy}]
        held = [{"pid": os.getpid(), "memory": 1 << 28}]
        card = {"name": "Card", "bus_id": "0000:0A:00.0", "processes": held}
        gpus = [card | {"utilization": busy, "process_utilization": work}]
        with open("draft", "w") as state:
            json.dump({"gpus": gpus}, state)
        os.replace("draft", "nvml.json")
        import ctypes, torch
        ctypes.CDLL(sys.argv[2])
        collate = lambda items: time.sleep(0.04)
        for _ in torch.utils.data.DataLoader(range(100), collate_fn=collate):
            pass
        """
    write(funnel, "job.py", code)
    write(funnel, "nvml.json", '{"gpus": [{"name": "Card", "bus_id": "0000:0A:00.0"}]}')
    funnel.env["LD_LIBRARY_PATH"] = str(funnel.build / "tests/nvml-double")
    funnel.env["NVML_DOUBLE_STATE"] = str(funnel.folder / "nvml.json")
    del funnel.env["CUDA_VISIBLE_DEVICES"]
    # Any library by the driver's name will do.
    driver = shutil.copy(
        funnel.build / "tests/nvml-double/libnvidia-ml.so.1", funnel.folder / "libcuda.so.9"
    )
    for busy in (96, 30):
        seen = watch(funnel, PYTORCH, "job.py", busy, driver)
        assert seen["loop"]["shares"]["data_wait"] == pytest.approx(1 - busy / 100, abs=0.01)
        assert (seen["next_command"] or "").startswith("funnel advise -- ") == (busy == 30)
