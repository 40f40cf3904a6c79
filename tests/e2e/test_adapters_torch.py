"""The adapters for PyTorch and the libraries on top of it: they count right, and change nothing."""

import collections
import json
import os
import socket
import subprocess
import threading

import pytest
from conftest import PYTORCH, ROOT, needs_pytorch
from PIL import Image

pytestmark = needs_pytorch

# 22 samples in batches of 4.
EPOCH = [4, 4, 4, 4, 4, 2]
# These are slow, and other cases compare the same code.
WATCHED_ONLY = {"spawned", "fork_served", "compiled_step", "lightning_with_two_loaders"}


class Case:
    """What the probe said of one of torch_cases.py's jobs."""

    def __init__(self):
        self.loops = collections.defaultdict(dict)
        self.items = collections.defaultdict(list)
        self.problems = {}

    def read(self, message):
        for topic in ("loops", "facts"):
            for key, facts in message.get(topic, {}).items():
                self.loops[key].update(facts)
        for kind, _, key, _, _, items in message["events"]:
            self.items[kind, key].append(items)
        self.problems.update(message.get("problems", {}))

    def marks(self, kind):
        """Each loop's items, by its key."""
        return {key: items for (which, key), items in self.items.items() if which == kind}

    def fetches(self, key):
        keys = {key, self.loops[key].get("workers_key")}
        return sum(len(items) for other, items in self.marks("fetch").items() if other in keys)


@pytest.fixture(scope="module")
def jpegs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jpegs")
    for index in range(5):
        shades = Image.linear_gradient("L").rotate(70 * index).resize((96, 64))
        shades.convert("RGB").save(folder / f"{index}.jpg")
    return folder


def run_cases(folder, jpegs, names=(), **variables):
    done = subprocess.run(
        [PYTORCH, ROOT / "tests/e2e/torch_cases.py", jpegs, *names],
        cwd=folder,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONDONTWRITEBYTECODE": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return {line["case"]: line for line in map(json.loads, done.stdout.splitlines())}


@pytest.fixture(scope="module")
def cases(tmp_path_factory, jpegs):
    """The test listens in funnel's place, since a result has one loop and these have many."""
    seen = {"imports": Case()}

    def listen():
        while data := channel.recv(1 << 20):
            message = json.loads(data)
            if "case" in message:
                seen[message["case"]] = Case()
            else:
                next(reversed(seen.values())).read(message)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind("")
        listener = threading.Thread(target=listen)
        listener.start()
        try:
            outputs = run_cases(
                tmp_path_factory.mktemp("watched"),
                jpegs,
                PYTHONPATH=str(ROOT / "python/funnel_bench/probe/site"),
                FUNNEL_PROBE_SOCKET=channel.getsockname()[1:].decode(),
            )
        finally:
            channel.shutdown(socket.SHUT_RD)
            listener.join()
    assert not seen.pop("imports").problems
    for name, case in seen.items():
        case.output = outputs[name]
        assert "error" not in case.output, case.output["error"]
        assert not case.problems, name
    return seen


def test_results_graphs_and_warnings_are_as_without_the_probe(cases, tmp_path, jpegs):
    names = [name for name in cases if name not in WATCHED_ONLY]
    assert run_cases(tmp_path, jpegs, names) == {name: cases[name].output for name in names}
    assert len(cases["compiled_model"].output["result"]["graphs"]) == 1


@pytest.mark.parametrize(
    ("name", "framework", "workers", "loops"),
    [
        ("stream", "pytorch", 0, [2 * EPOCH]),
        ("peek_then_persistent", "pytorch", 1, [2 * EPOCH, [4]]),
        ("spawned", "pytorch", 1, [EPOCH]),
        ("fork_served", "pytorch", 1, [EPOCH]),
        ("compiled_with_loader", "pytorch", 0, [2 * EPOCH]),
        ("accelerated", "accelerate", 1, [2 * EPOCH]),
        ("trainer", "transformers", 1, [2 * EPOCH, 6 * [5], 3 * [5]]),
        ("lightning", "lightning", 1, [2 * EPOCH, [5, 5, 3, 3] + 2 * [5, 5, 5, 3, 3, 3]]),
        ("timm_multi_epochs", "timm", 1, [2 * EPOCH]),
        ("fastai_fit", "fastai", 1, [10 * [4], 2 * [4, 4, 4, 3]]),
        ("ultralytics_predict", "ultralytics", 0, [[2, 2, 1]]),
        ("stateful", "torchdata", 1, [2 * EPOCH]),
        ("nodes", "torchdata", 0, [2 * EPOCH]),
        ("datasets_in_batches", "datasets", 0, [2 * EPOCH]),
        ("datasets_streamed", "datasets", 0, [22 * [1]]),
        ("datasets_in_a_loader", "pytorch", 1, [2 * EPOCH]),
    ],
)
def test_each_loop_has_its_batches_and_its_workers(cases, name, framework, workers, loops):
    """The first of the loops is the job's main one."""
    case = cases[name]
    batches = case.marks("batch")
    assert sorted(batches.values()) == sorted(loops)
    key = next(key for key, items in batches.items() if items == loops[0])
    assert case.loops[key]["framework"] == framework
    assert case.loops[key].get("workers", 0) == workers
    assert case.fetches(key) >= workers * len(loops[0])


def test_two_loaders_in_one_loop_stay_two_over_epochs(cases):
    case = cases["lightning_with_two_loaders"]
    training = [key for key, items in case.marks("batch").items() if items == 2 * EPOCH]
    assert [case.loops[key]["framework"] for key in training] == 2 * ["lightning"]


@pytest.mark.parametrize(("name", "workers"), [("thread_and_queue", 1), ("thread_and_future", 0)])
def test_a_background_threads_batches_are_timed_where_the_loop_takes_them(cases, name, workers):
    case = cases[name]
    [key] = [k for k, loop in case.loops.items() if loop.get("dataset") == "a background thread"]
    assert case.marks("batch")[key] == 2 * EPOCH
    assert case.fetches(key) == workers * 2 * len(EPOCH)


@pytest.mark.parametrize(
    ("name", "updates"), [("trainer", 4), ("lightning", 12), ("fastai_fit", 10)]
)
def test_a_trainers_updates_are_marked(cases, name, updates):
    assert [len(items) for items in cases[name].marks("optimizer").values()] == [updates]


@pytest.mark.parametrize(
    ("name", "kind", "items"),
    [
        ("accumulation", "optimizer", 12),
        ("gan", "optimizer", 4),
        ("compiled_model", "optimizer", 4),
        ("inference", "model", 4),
        ("compiled_step", "model", 0),
    ],
)
def test_a_loop_with_no_loader_has_steps(cases, name, kind, items):
    assert list(cases[name].marks(kind).values()) == [5 * [items]]
    assert not cases[name].marks("batch")


@pytest.mark.parametrize(
    ("job", "framework", "batches"),
    [
        ("pytorch", "pytorch", 4),
        ("trainer", "transformers", 4 * 16),
        ("lightning", "lightning", 4),
        ("timm", "timm", 4),
        ("ultralytics", "ultralytics", 4),
        ("fastai", "fastai", 4),
    ],
)
def test_a_real_jobs_loop_is_found(funnel, jpegs, job, framework, batches):
    funnel.env.update(OMP_NUM_THREADS="1", PYTHONDONTWRITEBYTECODE="1")
    command = [PYTORCH, ROOT / f"benchmarks/real_jobs/{job}_job.py", jpegs, "scratch", "--steps", 4]
    done = funnel("watch", "-o", funnel.output, "--", *command, timeout=300)
    assert json.loads(done.stdout.splitlines()[-1])["steps"] == 4
    loop = json.loads(funnel.output.read_text())["loop"]
    assert (loop["framework"], loop["steps"], loop["steps_from"]) == (framework, batches, "loader")
