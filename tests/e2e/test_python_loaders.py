"""Python data beyond one image for one index: iterables, DataLoaders, text and nested items."""

import pytest
from conftest import PYTORCH, eventually, is_gone, needs_pytorch

MODEL = {"stage": "emulated_gpu", "name": "model", "images_per_second": 1e6}


def with_step(python, code, **keys):
    source = python(code, **keys)
    return [source, source | {"function": "user.py:step", "name": "model"}]


def test_a_generator_of_batches_starts_again_and_reaches_the_step_whole(funnel, python):
    code = """
        def f(batch_size):
            for length in (3, 5):
                yield {"ids": numpy.ones((batch_size, length)), "names": ["é"] * batch_size}
        def step(batch):
            note([list(batch["ids"].shape), batch["names"], batch["ids"].sum()])
    """
    result = funnel.sweep(with_step(python, code), sweep={"batch_size": [2, 1]})
    assert python.notes() == sorted(
        [[size, length], ["é"] * size, size * length] for size in (1, 2) for length in (3, 5)
    )
    assert [(point["item"], point["stages"][0]["role"]) for point in result["points"]] == [
        ("sample", "source")
    ] * 2


def test_batches_of_another_size_are_counted_as_they_come(funnel, python):
    code = """
        def f():
            while True:
                time.sleep(0.01)
                yield numpy.zeros((7, 3, 8, 8), "float32")
    """
    (point,) = funnel.sweep([python(code), MODEL])["points"]
    assert "first batch has 7 items" in " ".join(funnel.last.stderr.split())
    assert (point["item"], point["bottleneck"]["stage"]) == ("image", "python")
    (point,) = funnel.sweep([python(code), {"stage": "upload"}], status=1)["points"]
    assert "Use --batch-size 7" in point["error"]
    config = funnel.config(
        [python(code), {"stage": "normalize", "enabled": False}, {"stage": "simulate"}]
    )
    assert "cannot follow it" in funnel("run", config, status=2).stderr


def test_every_field_passes_a_built_in_stage(funnel, python):
    code = """
        images = [numpy.full((40, 30, 3), n, "uint8") for n in range(9)]
        f = [{"image": images[n], "meta": {"n": n, "name": f"p{n}"}, "label": n} for n in range(9)]
        def step(batch, labels, fields):
            assert fields["image"] is batch and batch.shape == (4, 16, 16, 3)
            assert list(batch[:, 0, 0, 0]) == list(labels) == fields["meta"]["n"]
            note(fields["meta"]["name"] == [f"p{n}" for n in labels])
    """
    source, step = with_step(python, code)
    funnel.sweep([source, {"stage": "resize"}, step])
    assert python.notes() == [True]


def test_text_reaches_a_transform_and_a_step(funnel, python):
    code = """
        f = [("two wörds", 1)] * 5
        def count(item):
            return numpy.array([len(item[0].split())])
        def step(batch):
            note(repr(batch[0]))
    """
    source, step = with_step(python, code)
    funnel.sweep([source, step])
    funnel.sweep([source, source | {"function": "user.py:count", "name": "count"}, step])
    assert python.notes() == ["('two wörds', 1)", "array([2])"]
    funnel.sweep([source, MODEL])
    assert "samples/s" in funnel.last.stdout


LOADER = """
    import torch
    class Texts:
        def __len__(self):
            return 10_000
        def __getitems__(self, indexes):
            note(["worker", os.getpid()])
            return ["a b c"] * len(indexes)
        def __getitem__(self, index):
            raise AssertionError
    def tokenise(texts):
        time.sleep(0.03)
        note(["sizes", len(texts), torch.utils.data.get_worker_info().num_workers])
        # Time comes first, so the shape does not show the number of items.
        mask = torch.tensor([[1, 1, 1, 0]] * len(texts))
        return {"input_ids": mask.T, "attention_mask": mask}
    def f(context):
        keys = {"collate_fn": tokenise, "num_workers": 1, "multiprocessing_context": context}
        return torch.utils.data.DataLoader(Texts(), 99, **keys)
    def step(batch):
        note(["step", list(batch["input_ids"].shape), type(batch["attention_mask"]).__name__])
"""


@needs_pytorch
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_a_data_loader_runs_as_it_is_with_the_sweeps_sizes(funnel, python, context):
    source, step = with_step(python, LOADER, interpreter=PYTORCH)
    pipeline = [source | {"arguments": {"context": context}}, step]
    result = funnel.sweep(
        pipeline, sweep={"batch_size": 5, "threads": 2}, measure={"max_seconds": 2}
    )
    workers = [note[1] for note in python.notes() if note[0] == "worker"]
    assert [note for note in python.notes() if note[0] != "worker"] == [
        ["sizes", 5, 2],
        ["step", [4, 5], "Tensor"],
    ]
    assert eventually(lambda: all(map(is_gone, workers)))
    (point,) = result["points"]
    assert result["dataset"]["items"] == 10_000
    assert point["stages"][0]["counters"]["tokens"] == pytest.approx(3)
    assert (point["bottleneck"]["stage"], point["bottleneck"]["resource"]) == ("python", "wait")
    assert "tokenise (user.py)" in point["stages"][0]["parts_us"]
    assert "Padding is 25%" in " ".join(funnel.last.stdout.split())


@needs_pytorch
def test_an_iterable_dataset_gets_workers(funnel, python):
    python("""
        import torch
        class Stream(torch.utils.data.IterableDataset):
            def __iter__(self):
                note(worker := torch.utils.data.get_worker_info().id)
                return ({"text": "a", "n": n} for n in range(worker, 1000, 2))
    """)
    funnel(
        "run",
        "user.py:Stream",
        "--python",
        PYTORCH,
        "--threads=2",
        "--batch-size=8",
        "--max-seconds=0.2",
        "-o",
        funnel.output,
    )
    assert python.notes() == [0, 1]
    assert funnel.result()["points"][0]["item"] == "sample"


STREAMS = """
    import multiprocessing, random, torch
    from torch.utils.data import DataLoader, IterableDataset, get_worker_info
    class Stream(IterableDataset):
        def __init__(self, items):
            self.items = items
        def __iter__(self):
            return iter(self.items())
    class Augmented(IterableDataset):
        def __iter__(self):
            for n in range(10**9):
                yield n + torch.rand(3), numpy.random.default_rng().random()
    class Generated(IterableDataset):
        def __iter__(self):
            for _ in range(99):
                yield torch.rand(3)
    class Split(IterableDataset):
        start = 0
        def __iter__(self):
            return iter(range(self.start, 10**9, 2))
    def set_start(worker):
        Split.start = worker
    def take(counter):
        with counter.get_lock():
            counter.value += 1
            return counter.value
    def own_file():
        return map(int, Path(f"copy-{get_worker_info().id}").read_text().split())
    def nested(num_workers):
        yield from DataLoader(Stream(lambda: range(10**9)), 4, num_workers=num_workers)
    def f(kind):
        counter = multiprocessing.Value("q")
        items = {
            "in order": lambda: range(10**9),
            "constant": lambda: [0] * 99,
            "shuffled": lambda: random.sample(range(500), 500),
            "shuffled by worker": lambda: random.Random(get_worker_info().id).sample(range(50), 50),
            "sharded": lambda: range(get_worker_info().id, 10**9, 2),
            "sharded constants": lambda: [0 for _ in range(get_worker_info().id, 99, 2)],
            "shared counter": lambda: iter(lambda: take(counter), None),
            "drawn at random": lambda: iter(lambda: random.randrange(500), None),
            "copied shards": own_file,
        }
        if kind == "nested":
            return nested(2)
        if kind == "split at the start":
            return DataLoader(Split(), worker_init_fn=set_start)
        classes = {"augmented": Augmented, "generated": Generated}
        return classes[kind]() if kind in classes else Stream(items[kind])
"""
UNSHARDED = ["in order", "constant", "shuffled", "shuffled by worker", "augmented", "nested"]
SHARDED = [
    "sharded",
    "sharded constants",
    "shared counter",
    "drawn at random",
    "generated",
    "copied shards",
    "split at the start",
]


@needs_pytorch
@pytest.mark.parametrize("kind", UNSHARDED + SHARDED)
def test_only_an_unsharded_stream_is_left_one_worker(funnel, python, kind):
    for worker in range(2):
        (funnel.folder / f"copy-{worker}").write_text(" ".join(map(str, range(99))))
    source = python(STREAMS, interpreter=PYTORCH, arguments={"kind": kind})
    warnings = [warning["id"] for warning in funnel.sweep([source, MODEL])["warnings"]]
    assert ("unsharded_stream" in warnings) == (kind in UNSHARDED)


@needs_pytorch
def test_no_duplicate_of_an_unsharded_stream_is_counted(funnel, python):
    code = """
        import torch
        class Stream(torch.utils.data.IterableDataset):
            def __iter__(self):
                return iter(range(10**9))
        def collate(items):
            note(torch.utils.data.get_worker_info().num_workers)
            return torch.tensor(items)
        f = torch.utils.data.DataLoader(Stream(), collate_fn=collate)
    """
    funnel.sweep([python(code, interpreter=PYTORCH), MODEL], sweep={"threads": 3})
    assert python.notes() == [1]
    assert "would only add duplicates" in " ".join(funnel.last.stderr.split())
