"""funnel report and compare, on the traces of PyTorch's profiler."""

import gzip
import html
import json
import os
import random
from pathlib import Path

import pytest
from conftest import ROOT
from simulated_trace import run
from test_schemas import parsed

TRACES = Path(os.environ.get("FUNNEL_TEST_DATA", ROOT.parent / "shared/data")) / "traces"
needs_traces = pytest.mark.skipif(not TRACES.is_dir(), reason="FUNNEL_TEST_DATA has no traces")


def saved(funnel, job, name="trace.json"):
    (funnel.folder / name).write_text(job.text())
    return name


def explain(funnel, *files):
    return parsed("trace", funnel("report", *files, "--json").stdout)


def gpu_time(funnel, job):
    return explain(funnel, saved(funnel, job))["gpu_time"]


def flat(text):
    return " ".join(text.split())


def loop_with(reads_loss=False, tiny=0, load=0, logging=0, kernel=10_000):
    def body(job):
        with job.call("torch/utils/data/dataloader.py(700): __next__", 8):
            job.load(load + 1)
        with job.call("model.py(20): forward", 9):
            job.launch(kernel)
        with job.call("ema.py(80): update_ema", 10):
            job.work(1)
            for _ in range(tiny):
                with job.call("<built-in method add_ of Tensor object at 0x7f00>", 88):
                    job.launch(3, "tiny")
        if reads_loss:
            job.item(11)
        with job.call("train.py(30): log", 12):
            job.work(logging + 1)

    return run(body)


@pytest.mark.parametrize(
    ("fault", "fixed", "cause"),
    [
        ({"reads_loss": True, "logging": 6000}, {"logging": 6000}, ("sync", "train", 11)),
        ({"tiny": 1500}, {}, ("launches", "update_ema", 88)),
        ({"logging": 25_000}, {}, ("host_code", "log", 30)),
        ({"load": 25_000}, {}, ("data_wait", "train", 8)),
    ],
)
def test_a_planted_fault_is_named_and_its_bound_is_what_the_fix_gives(funnel, fault, fixed, cause):
    first = gpu_time(funnel, loop_with(**fault))["causes"][0]
    assert (first["kind"], first["name"], first["line"]) == cause
    really = loop_with(**fixed).step_seconds()
    assert really * 0.99 <= first["least_step_seconds"] <= really * 1.2


def test_a_synchronisation_that_no_idle_time_follows_costs_nothing(funnel):
    gpu = gpu_time(funnel, loop_with(reads_loss=True))
    assert gpu["bound"] == "gpu"
    assert [remedy["kind"] for remedy in gpu["remedies"]] == []


def test_a_synchronisation_is_not_blamed_for_more_than_it_waited(funnel):
    gpu = gpu_time(funnel, loop_with(reads_loss=True, logging=8000, kernel=2000))
    shares = {cause["kind"]: cause["share"] for cause in gpu["causes"]}
    assert shares["host_code"] == pytest.approx(3 * shares["sync"], rel=0.05)


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_without_syncs_is_that_of_the_program_without_them(funnel, seed):
    chance = random.Random(seed)
    kinds = ["launch"] * 6 + ["side", "work", "work", "item"]
    program = [(chance.choice(kinds), chance.choice([4, 60, 900, 4000])) for _ in range(60)]

    def job_with(syncs):
        def body(job):
            job.launch(5000)
            for kind, micros in [("item", 0), ("work", 4000), *program]:
                if kind == "launch":
                    job.launch(micros)
                elif kind == "side":
                    job.launch(micros, stream=9, after=7)
                elif kind == "work":
                    job.work(micros)
                elif syncs:
                    job.item(11)

        return run(body, steps=8)

    remedies = {one["kind"]: one for one in gpu_time(funnel, job_with(True))["remedies"]}
    assert remedies["sync"]["least_step_seconds"] == pytest.approx(
        job_with(False).step_seconds(), rel=0.03
    )


def test_each_share_leaves_out_what_those_before_it_cover(funnel):
    def body(job):
        job.launch(4000)
        job.launch(6000, "ncclKernel_AllReduce", stream=8)
        job.launch(7000, "Memcpy HtoD (Pinned -> Device)", stream=9, category="gpu_memcpy")
        job.load(9000)
        job.work(940)
        job.launch(1, after=9)

    shares = gpu_time(funnel, run(body))["shares"]
    expected = {"compute": 0.4, "communication": 0.2, "copies": 0.1, "data_wait": 0.2, "host": 0.1}
    assert shares == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("after", "busy", "said"),
    [((8, 7), [0.25, 0.75], "wait for each other"), ((None, None), [1, 1], "is the limit")],
)
def test_gpus_that_take_turns_are_not_called_busy(funnel, after, busy, said):
    def body(job):
        job.launch(10_000 * busy[0], stream=7, after=after[0])
        job.launch(10_000 * busy[1], stream=8, after=after[1], gpu=1)

    job = run(body)
    assert gpu_time(funnel, job)["busy_shares"] == pytest.approx(busy, abs=0.01)
    assert said in flat(funnel("report", "trace.json").stdout)


def test_a_small_copy_that_does_not_block_is_no_synchronisation(funnel):
    def body(job):
        job.load(20_000)
        job.launch(2, "Memcpy HtoD (Pageable -> Device)", category="gpu_memcpy")
        job.work(8000)
        job.launch(10_000)

    remedies = {one["kind"]: one for one in gpu_time(funnel, run(body))["remedies"]}
    assert remedies["data_wait"]["least_step_seconds"] == pytest.approx(0.01, rel=0.01)


@pytest.mark.parametrize("flaw", ["early clock", "no launches", "none of one stream", "NaN"])
def test_a_flawed_trace_keeps_its_step_and_its_cause(funnel, flaw):
    def body(job):
        job.load(4000)
        job.launch(10_000)
        job.launch(2000, "ncclKernel", stream=8, after=7)
        job.item(11)

    job = run(body)
    for event in job.events:
        if event["pid"] == 0 and flaw == "early clock":
            event["ts"] -= 3000
        if event["pid"] == 0 and flaw == ("none of one stream" if event["tid"] == 8 else ""):
            event["args"] = {}
        if event["pid"] == 0 and flaw == "no launches":
            event["args"] = {}
    job.events[0]["ts"] = float("nan") if flaw == "NaN" else job.events[0]["ts"]
    seen = explain(funnel, saved(funnel, job))
    assert seen["step_time"]["seconds"] == pytest.approx(0.016, rel=0.01)
    cause = seen["gpu_time"]["causes"][0]
    assert cause["kind"] == "data_wait"
    assert cause["least_step_seconds"] == pytest.approx(0.012, rel=0.01)


def test_the_rank_that_comes_last_is_named(funnel):
    def rank_that_computes(micros, rank):
        def body(job):
            job.launch(micros)
            job.launch(10_000 - micros, "ncclDevKernel_AllReduce")

        return saved(funnel, run(body, rank=rank), f"{rank}.json")

    files = [rank_that_computes(micros, rank) for rank, micros in enumerate([5000, 9000, 5000])]
    assert explain(funnel, *files)["waited_for"] == pytest.approx(
        {"rank": 1, "others_wait_share": 0.4}, abs=0.01
    )
    assert "wait for rank 1" in funnel("report", *files).stdout
    assert "2 of 3 ranks" in funnel("report", *files[:2]).stdout


def test_two_traces_are_compared_by_their_steps(funnel):
    slow = saved(funnel, loop_with(load=20_000), "slow.json")
    fast = saved(funnel, loop_with(), "fast.json")
    other = json.loads(funnel("compare", slow, f"new={fast}", "--json").stdout)["traces"][1]
    assert (other["label"], other["verdict"]) == ("new", "faster")
    assert other["ratio"] == pytest.approx(2, rel=0.01)
    assert "largest change is in waiting for data" in flat(funnel("compare", slow, fast).stdout)
    funnel("compare", slow, fast, "--fail-if-slower", "10")
    funnel("compare", fast, slow, "--fail-if-slower", "10", status=1)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
        lambda text: text.encode().replace(b"0x7f00", b"\x01\xfe"),
    ],
)
def test_a_trace_gives_the_same_however_it_was_saved(funnel, encode):
    job = loop_with(reads_loss=True, logging=6000, tiny=600)
    (funnel.folder / "other").write_bytes(encode(job.text()))
    assert explain(funnel, "other")["gpu_time"] == gpu_time(funnel, job)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: gzip.compress(text)[:-300], "cut off"),
        (lambda text: gzip.compress(text)[:-8] + bytes(8), "damaged"),
        (lambda text: text.replace(b'"dur"', b"dur", 1), "bad:17: not a trace"),
        (lambda _: b'{"traceEvents": []}', "no GPU events"),
        (lambda _: b'{"traceEvents": ' + b"[" * 100_000, "not a trace"),
        (lambda _: gzip.compress(b'{"funnel": {}}'), 'no "traceEvents"'),
        (lambda _: gzip.compress(b'{"a": "' + b"a" * 70_000_000, 1), "over 64 MB"),
    ],
)
def test_a_bad_trace_gets_a_message(funnel, spoil, message):
    (funnel.folder / "bad").write_bytes(spoil(loop_with().text().encode()))
    assert message in flat(funnel("report", "bad", status=2).stderr)


def test_a_trace_past_the_limit_is_refused_by_its_size(funnel):
    os.truncate(funnel.folder / saved(funnel, loop_with()), 4_000_000_001)
    assert "limit of 4 GB" in flat(funnel("report", "trace.json", status=2).stderr)


def test_the_page_draws_a_step_and_keeps_names_as_text(funnel):
    def body(job):
        with job.call("<b>.py(1): <img src=x>", 4):
            job.launch(100, "&lt\x1b[2J|k")
        with job.call("a<b>.py(1): <img src=x>", 4):
            job.work(5000)

    trace = saved(funnel, run(body))
    for _ in range(2):
        funnel("report", trace, "-o", "page.html")
        funnel("report", trace, "-o", "page.md")
    page = (funnel.folder / "page.html").read_text()
    assert page.index("What to change") < page.index("A typical step")
    assert "&lt?[2J|k" in html.unescape(page)
    assert "<img src=x>" in html.unescape(page)
    assert "<img" not in page
    assert "\x1b" not in page + funnel("report", trace).stdout
    for command in ("report", "compare"):
        assert "these are traces" in funnel(command, trace, trace, "--price=a=1", status=2).stderr
    assert "is .html or .md" in funnel("report", trace, "-o", "a.csv", status=2).stderr


# From unions of intervals, worked out apart from Funnel.
REAL = {
    "v100-resnet50-0-workers": (0.59, 0, 0.01, 0.29, 0.11),
    "v100-resnet50-4-workers": (0.74, 0, 0.02, 0, 0.23),
    "h100-bert-small": (0.08, 0, 0, 0, 0.92),
    "mi300-bert-small": (0.11, 0, 0, 0, 0.89),
    "h100-qwen": (0.92, 0, 0, 0, 0.08),
    "vllm-graph": (0.99, 0, 0, 0, 0),
    "a100-nccl": (0.18, 0.06, 0, 0, 0.76),
    "two-ranks-0": (0.17, 0.28, 0, 0, 0.55),
    "two-ranks-1": (0.22, 0.25, 0, 0, 0.53),
    "a100-event-sync": (0.02, 0, 0, 0, 0.98),
}


@needs_traces
@pytest.mark.parametrize("name", REAL)
def test_the_shares_of_real_gpus(funnel, name):
    gpu = explain(funnel, TRACES / f"{name}.json.gz")["gpu_time"]
    assert tuple(gpu["shares"].values()) == pytest.approx(REAL[name], abs=0.02)


@needs_traces
def test_what_real_traces_are_said_to_show(funnel):
    starved = explain(funnel, TRACES / "v100-resnet50-0-workers.json.gz")
    cause = starved["gpu_time"]["causes"][0]
    assert starved["step_time"]["seconds"] == pytest.approx(0.175, rel=0.02)
    assert (cause["kind"], cause["line"]) == ("data_wait", 42)
    # With four workers, the same job took 140 ms.
    assert 0.1 < cause["least_step_seconds"] <= 0.14
    largest = starved["gpu_time"]["libraries"][0]
    assert (largest["name"], largest["precision"], largest["tensor_cores"]) == (
        "cuDNN",
        "fp32",
        False,
    )
    for name in ("h100-bert-small", "mi300-bert-small"):
        cause = explain(funnel, TRACES / f"{name}.json.gz")["gpu_time"]["causes"][0]
        assert (cause["kind"], cause["inside"]) == ("launches", "forward in modeling_bert.py")
    assert explain(funnel, TRACES / "vllm-graph.json.gz")["step_time"]["steps"] == 0
    assert "no GPU events" in flat(funnel("report", TRACES / "cpu-only.json.gz", status=2).stderr)
