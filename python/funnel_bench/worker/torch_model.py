"""The torch stage's step: a whole model of torchvision's or timm's, as a plain script runs it."""

from __future__ import annotations

import difflib
import importlib
import sys
from typing import Any

import torch

from .errors import BadInput

HALF_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}


def library_or_none(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        return None


def network_named(name: str) -> tuple[Any, str]:
    """With random weights, and the library that has it."""
    known: list[str] = []
    missing = []
    if not name.startswith("timm/"):
        if vision := library_or_none("torchvision"):
            # The others, such as detectors, download a backbone and have losses of their own.
            known = vision.models.list_models(vision.models)
            if name in known:
                return vision.models.get_model(name), "torchvision"
        else:
            missing.append("torchvision")
    name = name.partition("timm/")[2] or name
    if timm := library_or_none("timm"):
        known += timm.list_models()
        if name in timm.list_models() + timm.list_pretrained():
            return timm.create_model(name), "timm"
    else:
        missing.append("timm")
    raise BadInput(
        f'neither torchvision nor timm has a classifier named "{name}".'
        + "".join(f' Did you mean "{each}"?' for each in difflib.get_close_matches(name, known, 1))
        + "".join(f" {sys.executable} has no {each}." for each in missing)
    )


def precision_on(device: torch.device, wanted: str) -> str:
    if device.type == "cpu":
        return "fp32" if wanted == "auto" else wanted
    if not torch.cuda.is_available() or device.index >= torch.cuda.device_count():
        raise BadInput(
            f"PyTorch {torch.__version__} in {sys.executable} does not see GPU {device.index}. "
            'Install a build for CUDA, or give the model "backend": "cpu".'
        )
    torch.cuda.set_device(device)
    major = torch.cuda.get_device_capability()[0]
    if wanted in ("tf32", "bf16") and major < 8:
        raise BadInput(f"{torch.cuda.get_device_name()} has no {wanted}")
    torch.backends.cudnn.benchmark = True
    # PyTorch's own default lets fp32 convolutions run as tf32.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = wanted != "fp32"
    return ("fp16" if major >= 7 else "fp32") if wanted == "auto" else wanted


class Step:
    def __init__(
        self,
        network: str,
        device: str,
        training: bool,
        precision: str,
        channels_last: bool,
        compiled: bool,
        reads_batch: bool,
    ) -> None:
        self._device = torch.device(device)
        precision = precision_on(self._device, precision)
        self._half = HALF_TYPES.get(precision)
        self._layout = torch.channels_last if channels_last else torch.contiguous_format
        model, library = network_named(network)
        model.to(self._device, memory_format=self._layout).train(training)
        self._model = torch.compile(model) if compiled else model
        self._training = training
        # Slow enough that random data does not drive the weights to infinity.
        self._optimiser = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9)
        self._scaler = torch.amp.GradScaler(enabled=training and precision == "fp16")
        on_gpu = self._device.type == "cuda"
        # In inference a call is one batch's latency, so it must hold that batch's copy and work.
        self._copies = torch.cuda.Stream() if on_gpu and training else None
        # On a GPU: the batch that the next step takes.
        self._ready: tuple[Any, Any] | None = None

        extras = ", channels-last" * channels_last + ", compiled" * compiled
        self.facts = {
            "description": f"{library}'s whole {network.rpartition('/')[2]}, "
            f"{'training' if training else 'inference'} in {precision}{extras}, "
            f"on {torch.cuda.get_device_name() if on_gpu else 'the CPU'}",
            "precision": precision,
            "input": "the batch" if reads_batch else "random data",
        }
        if not reads_batch:
            self.facts["caveat"] = (
                "It runs in a process of its own, so it computes on random data, and takes turns "
                "on the GPU with the stages before it. In one process they may overlap better."
            )

    def __call__(self, batch: Any, labels: Any) -> None:
        if batch.dim() != 4 or 3 not in (batch.shape[1], batch.shape[3]):
            raise BadInput(f"it takes RGB images, and is given batches of {list(batch.shape)}")
        images = batch if batch.shape[1] == 3 else batch.permute(0, 3, 1, 2)
        if self._copies is None:
            self._finish(self._start(images.to(self._device), labels))
            return
        # As a prefetching loop does, it copies this batch while the GPU works on the last.
        loss = self._start(*(self._ready or (images.to(self._device), labels.to(self._device))))
        with torch.cuda.stream(self._copies):
            coming = images.to(self._device), labels.to(self._device)
        self._finish(loss)
        torch.cuda.synchronize()
        self._ready = coming

    def on_random_batch(self, shape: list[int]) -> None:
        if self._ready is None or list(self._ready[0].shape) != list(shape):
            labels = torch.zeros(shape[0], dtype=torch.int64, device=self._device)
            self._ready = torch.randn(*shape, device=self._device), labels
        self._finish(self._start(*self._ready))

    def _start(self, images: Any, labels: Any) -> Any:
        """Queues all of a step but the optimiser's part, which may wait for the GPU."""
        images = images.to(torch.float32, memory_format=self._layout)
        mixed = torch.autocast(self._device.type, self._half, enabled=self._half is not None)
        with torch.set_grad_enabled(self._training), mixed:
            scores = self._model(images)
            if not self._training:
                return None
            # Inception and GoogLeNet also give the scores of their side branches.
            scores = scores[0] if isinstance(scores, tuple) else scores
            loss = torch.nn.functional.cross_entropy(scores, labels % scores.shape[1])
        self._optimiser.zero_grad()
        self._scaler.scale(loss).backward()
        return loss

    def _finish(self, loss: Any) -> None:
        if loss is not None:
            self._scaler.step(self._optimiser)
            self._scaler.update()
