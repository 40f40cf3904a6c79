"""The weights of convolutions in NHWC order. What the model gives keeps its usual order."""

from __future__ import annotations

import sys
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..patching import has_instances
from ..trial.models.model import with_each_tensor
from .proposal import Job, NotTried, Proposal, Settings, once_for_each, place_of

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..trial.models.model import Model
    from ..trial.models.search import ModelSearch

RANK = 80
KEY = "channels_last"


def is_in_other_order(weights: Any) -> bool:
    layout = sys.modules["torch"].channels_last
    return bool(weights.dim() == 4 and not weights.is_contiguous(memory_format=layout))


def propose(job: Job) -> Iterator[Proposal]:
    models = [one for one in job.need_models() if has_other_order(one)]
    if not models:
        raise NotTried("The model has no 2D convolutions, or they are channels-last already.")
    if has_instances(sys.modules["torch"].cuda.CUDAGraph):
        raise NotTried("The job has captured a CUDA graph, which reads the weights where they are.")
    code = once_for_each(models, "to(memory_format=torch.channels_last)")
    for model in filter(gives_user_images, models):
        code += f"\n{place_of(model.called_at)}{model.line_for_output('contiguous()')}"
    yield job.for_model("Keep the model's tensors channels-last", code, {KEY: "true"})


def has_other_order(model: Model) -> bool:
    return any(map(is_in_other_order, model.module.parameters()))


def gives_user_images(model: Model) -> bool:
    """The script may take a view of them, which fails in the other order."""
    return model.gives_images and not model.called_by


def follow_weights(model: Model, search: ModelSearch) -> None:
    """An optimiser makes its state in the weights' order, and is slow or wrong in another."""
    torch = sys.modules["torch"]
    for optimizer in search.optimizers:
        for weights in model.module.parameters():
            state = optimizer.state.get(weights, {}) if weights.dim() == 4 else {}
            for name, value in state.items():
                if torch.is_tensor(value) and value.shape == weights.shape:
                    state[name] = torch.empty_like(weights, dtype=value.dtype).copy_(value)
    # Compiled code checks the weights' order again only if their dictionary has been written to.
    for part in model.module.modules():
        if isinstance(weights := part._parameters, dict):
            same = dict(weights)
            weights.clear()
            weights.update(same)


@contextmanager
def on_model(settings: Settings, model: Model, search: ModelSearch) -> Iterator[None]:
    torch = sys.modules["torch"]
    if not has_other_order(model):
        yield
        return
    tensors = [*model.module.parameters(), *model.module.buffers()]
    strides = [(tensor, tensor.stride()) for tensor in tensors if tensor.dim() == 4]
    inner = model.call

    def call(*arguments: Any, **keys: Any) -> Any:
        return with_each_tensor(inner(*arguments, **keys), torch.Tensor.contiguous)

    try:
        model.module.to(memory_format=torch.channels_last)
        follow_weights(model, search)
        with model.calling(call if gives_user_images(model) else inner):
            yield
    finally:
        for tensor, stride in strides:
            for one in (tensor, tensor.grad):
                if one is not None:
                    one.data = one.data.new_empty_strided(one.shape, stride).copy_(one.data)
        follow_weights(model, search)
