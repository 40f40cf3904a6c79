"""Small jobs on PyTorch's family. Each runs in a fork of one process, since imports take longest.

Usage: torch_cases.py PHOTOS [CASE...]. It prints what each case returns, as a line of JSON.
"""

import atexit
import concurrent.futures
import copy
import gc
import importlib
import io
import itertools
import json
import os
import pickle
import queue
import random
import socket
import sys
import threading
import traceback
import warnings
from pathlib import Path

os.environ.update(
    HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", HF_HOME=str(Path("hf").resolve())
)
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=str(Path.cwd()))

import torch
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, TensorDataset

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def samples(count=22):
    return TensorDataset(torch.randn(count, 3), torch.randn(count, 1))


class Learner:
    def __init__(self):
        self.model = nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Linear(5, 1))
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1)

    def step(self, inputs, targets):
        self.optimizer.zero_grad()
        loss = nn.MSELoss()(self.model(inputs), targets)
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def fit(self, loader, epochs=2):
        return [self.step(*batch) for _ in range(epochs) for batch in loader]


class Stream(IterableDataset):
    def __iter__(self):
        for batch in DataLoader(samples(), 11):
            yield from zip(*batch, strict=True)


@case
def stream():
    return Learner().fit(DataLoader(Stream(), 4))


@case
def peek_then_persistent():
    loader = DataLoader(samples(), 4, num_workers=1, persistent_workers=True)
    next(iter(loader))
    return Learner().fit(loader)


@case
def spawned():
    return Learner().fit(
        DataLoader(samples(), 4, num_workers=1, multiprocessing_context="spawn"), 1
    )


@case
def fork_served():
    loader = DataLoader(samples(), 4, num_workers=1, multiprocessing_context="forkserver")
    return Learner().fit(loader, 1)


@case
def accelerated():
    from accelerate import Accelerator

    learner, loader = Learner(), DataLoader(samples(), 4, shuffle=True, num_workers=1)
    learner.optimizer, loader = Accelerator(cpu=True).prepare(learner.optimizer, loader)
    return learner.fit(pickle.loads(pickle.dumps(loader)))


@case
def trainer():
    import transformers

    class Model(nn.Linear):
        def forward(self, x, labels):
            return {"loss": (super().forward(x) - labels).square().mean()}

    rows = [{"x": x, "labels": y} for x, y in samples()]
    settings = transformers.TrainingArguments(
        "trainer",
        per_device_train_batch_size=4,
        per_device_eval_batch_size=5,
        gradient_accumulation_steps=4,
        dataloader_num_workers=1,
        num_train_epochs=2,
        eval_strategy="epoch",
        save_strategy="no",
        report_to="none",
        use_cpu=True,
    )
    run = transformers.Trainer(Model(3, 1), settings, train_dataset=rows, eval_dataset=rows[:15])
    run.train()
    return run.evaluate()["eval_loss"]


def fit_lightning(lightning, training):
    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(3, 1)

        def training_step(self, batch):
            inputs, targets = batch["a"] if isinstance(batch, dict) else batch
            return (self.layer(inputs) - targets).square().mean()

        def validation_step(self, batch, index, dataloader_idx):
            self.layer(batch[0])

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    model = Model()
    trainer = lightning.Trainer(
        accelerator="cpu", max_epochs=2, logger=False, enable_checkpointing=False
    )
    trainer.fit(model, training, [DataLoader(samples(15), 5), DataLoader(samples(9), 3)])
    return model.layer.weight.tolist()


@case
def lightning():
    import lightning

    return fit_lightning(lightning, DataLoader(samples(), 4, shuffle=True, num_workers=1))


@case
def lightning_with_two_loaders():
    import pytorch_lightning

    loaders = {name: DataLoader(samples(), 4) for name in "ab"}
    return fit_lightning(pytorch_lightning, loaders)


@case
def timm_multi_epochs():
    from timm.data.loader import MultiEpochsDataLoader

    return Learner().fit(MultiEpochsDataLoader(samples(), 4, num_workers=1))


@case
def fastai_fit():
    from fastai.basics import DataLoaders, Learner

    loaders = DataLoaders.from_dsets(list(samples()), list(samples(15)), bs=4, num_workers=1)
    learner = Learner(loaders, nn.Linear(3, 1), loss_func=nn.MSELoss())
    learner.fit(2)
    return learner.model.weight.tolist()


@case
def ultralytics_predict():
    import ultralytics

    model = {"nc": 1, "backbone": [[-1, 1, "Conv", [8, 3, 2]]] * 3}
    Path("tiny.yaml").write_text(json.dumps(model | {"head": [[[2], 1, "Detect", ["nc"]]]}))
    results = ultralytics.YOLO("tiny.yaml", task="detect").predict(sys.argv[1], imgsz=32, batch=2)
    return [result.path for result in results]


@case
def stateful():
    from torchdata.stateful_dataloader import StatefulDataLoader

    loader = StatefulDataLoader(samples(), 4, shuffle=True, num_workers=1)
    return [sorted(loader.state_dict()), Learner().fit(loader), sorted(loader.state_dict())]


@case
def nodes():
    from torchdata import nodes

    batches = nodes.Batcher(nodes.IterableWrapper(samples()), 4, drop_last=False)
    collated = nodes.Mapper(batches, torch.utils.data.default_collate)
    return Learner().fit(nodes.Loader(nodes.Prefetcher(collated, 2)))


def table():
    import datasets

    inputs, targets = samples().tensors
    rows = datasets.Dataset.from_dict({"x": inputs.tolist(), "y": targets.tolist()})
    doubled = rows.map(lambda row: {"y": [2 * row["y"][0]]}).filter(lambda row: True)
    return doubled.with_format("torch")


@case
def datasets_in_batches():
    rows, learner = table(), Learner()
    losses = [learner.step(*batch.values()) for _ in range(2) for batch in rows.iter(4)]
    return [rows._fingerprint, losses]


@case
def datasets_streamed():
    return [row["y"].item() for row in table().to_iterable_dataset().with_format("torch")]


@case
def datasets_in_a_loader():
    loader = DataLoader(table().to_iterable_dataset().with_format("torch"), 4, num_workers=1)
    return Learner().fit((batch.values() for _ in range(2) for batch in loader), 1)


@case
def thread_and_queue():
    loader, batches = DataLoader(samples(), 4, num_workers=1), queue.Queue(8)
    learner, is_fed = Learner(), threading.Event()

    def feed():
        for batch in loader:
            batches.put(batch)
            is_fed.set()
        batches.put(None)

    losses = []
    for _ in range(2):
        threading.Thread(target=feed).start()
        is_fed.wait()
        while batch := batches.get():
            losses.append(learner.step(*batch))
    return losses


@case
def thread_and_future():
    learner, losses = Learner(), []
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for _ in range(2):
            batches = iter(DataLoader(samples(), 4))
            coming = pool.submit(next, batches, None)
            concurrent.futures.wait([coming])
            while batch := coming.result():
                coming = pool.submit(next, batches, None)
                losses.append(learner.step(*batch))
    return losses


@case
def accumulation():
    """As nanoGPT, with a transform that is a module."""
    learner, transform = Learner(), nn.Tanh()
    for step in range(5):
        if step % 2 == 0:
            with torch.no_grad():
                learner.model(torch.randn(7, 3))
        for _ in range(3):
            batch = torch.stack([transform(torch.randn(3)) for _ in range(4)])
            learner.model(batch).sum().backward()
        learner.optimizer.step()
        learner.optimizer.zero_grad()
    return learner.model[0].weight.tolist()


@case
def gan():
    critic, maker = Learner(), nn.Linear(2, 3)
    optimizer = torch.optim.SGD(maker.parameters(), lr=0.1)
    for _ in range(5):
        fakes = maker(torch.randn(4, 2))
        (critic.model(torch.randn(4, 3)) - critic.model(fakes.detach())).sum().backward()
        critic.optimizer.step()
        critic.model(fakes).sum().backward()
        optimizer.step()
    return maker.weight.tolist()


@case
def inference():
    model, transform = torch.jit.script(Learner().model), nn.Tanh()
    with torch.inference_mode():
        return [model(transform(torch.randn(4, 3))).sum().item() for _ in range(5)]


def compiler(graphs):
    def backend(graph, _):
        graphs.append(graph.code)
        return graph.forward

    return backend


@case
def compiled_model():
    graphs, learner = [], Learner()
    learner.model = torch.compile(learner.model, backend=compiler(graphs), fullgraph=True)
    return {"losses": [learner.step(*samples(4).tensors) for _ in range(5)], "graphs": graphs}


@case
def cycles_of_other_things():
    def scale(x):
        return [x * factor for _, factor in zip(range(3), itertools.cycle((2, 3)), strict=False)]

    scaled = torch.compile(scale, backend=compiler([]), fullgraph=True)(torch.ones(1))
    letters = itertools.cycle(dict.fromkeys("abc"))
    first = [next(letters), isinstance(letters, itertools.cycle), type(letters).__name__]
    if sys.version_info < (3, 12):
        letters = pickle.loads(pickle.dumps(letters))
    return [x.item() for x in scaled], first, list(itertools.islice(letters, 5))


@case
def compiled_step():
    graphs, learner = [], Learner()
    step = torch.compile(learner.step, backend=compiler(graphs))
    return [[step(*samples(4).tensors) for _ in range(5)], graphs]


@case
def compiled_with_loader():
    graphs, learner = [], Learner()
    fit = torch.compile(learner.fit, backend=compiler(graphs))
    return [fit(DataLoader(samples(), 4)), graphs]


@case
def compiled_optimizer():
    graphs, learner = [], Learner()
    learner.optimizer.step = torch.compile(learner.optimizer.step, backend=compiler(graphs))
    return [learner.fit(DataLoader(samples(), 4)), graphs]


@case
def traced_and_saved():
    model, inputs, file = Learner().model, torch.randn(4, 3), io.BytesIO()
    model(inputs)
    torch.save(model, file)
    free = {"input": {0: torch.export.Dim("batch")}}
    return [
        torch.jit.trace(model, inputs).code,
        torch.jit.script(model).code,
        torch.fx.symbolic_trace(model).code,
        torch.export.export(model, (inputs,), dynamic_shapes=free).graph_module.code,
        len(file.getvalue()),
        sorted(vars(copy.deepcopy(model))),
    ]


def run(name):
    random.seed(0)
    torch.manual_seed(0)
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with warnings.catch_warnings(record=True) as caught:
        try:
            line = {"result": CASES[name]()}
        except Exception:
            line = {"error": traceback.format_exc()}
    warned = sorted({str(warning.message) for warning in caught})
    print(json.dumps(line | {"case": name, "warnings": warned}), file=output, flush=True)


def main():
    for module in ("torch._dynamo", "torchvision", "torchmetrics", "accelerate", "datasets"):
        importlib.import_module(module)

    torch.set_num_threads(1)
    gc.freeze()
    for name in sys.argv[2:] or CASES:
        if address := os.environ.get("FUNNEL_PROBE_SOCKET"):
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(json.dumps({"case": name}).encode(), "\0" + address)
        if (child := os.fork()) == 0:
            run(name)
            # Taking the interpreter apart would take seconds.
            atexit._run_exitfuncs()
            os._exit(0)
        os.waitpid(child, 0)


if __name__ == "__main__":
    main()
