"""The model's calls under autocast. What they give is float32 again, as the script expects."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from ..trial.models.model import with_each_tensor
from .proposal import Job, NotTried, Proposal, Settings, place_of

if TYPE_CHECKING:
    from collections.abc import Iterator
    from contextlib import AbstractContextManager

    from ..trial.models.model import Model
    from ..trial.models.search import ModelSearch

RANK = 85
KEY = "precision"
TYPES = {"bf16": "bfloat16", "fp16": "float16"}
# By the package that calls the model. Each brings its own GradScaler.
OPTIONS = {
    "transformers": "TrainingArguments({0}=True), or --{0}",
    "lightning": 'Trainer(precision="{1}-mixed")',
    "pytorch_lightning": 'Trainer(precision="{1}-mixed")',
    "fastai": "learn.to_{0}()",
}
SCALER = """\
scaler = torch.amp.GradScaler()  # before the loop
scaler.scale(loss).backward()  # in place of loss.backward()
scaler.step(optimizer); scaler.update()  # in place of optimizer.step()"""


def precision_for(device: Any) -> str:
    torch = sys.modules["torch"]
    if device.type == "cuda":
        # Older GPUs only emulate bf16.
        has_bf16 = torch.version.hip or torch.cuda.get_device_capability(device)[0] >= 8
        return "bf16" if has_bf16 else "fp16"
    if device.type == "cpu" and torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return "bf16"
    raise NotTried("The model's device has no fast 16-bit type that Funnel knows of.")


def lines_for(model: Model, precision: str) -> str:
    place, device, library = place_of(model.called_at), model.device.type, model.called_by
    if not library:
        return (
            f"{place}in place of the call of {model.name}:\n"
            f'with torch.autocast("{device}", torch.{TYPES[precision]}):\n'
            f"    output = {model.name}(...)\n"
            f"{model.line_for_output('float()')}"
        )
    # fastai's option does nothing on a CPU.
    if library not in OPTIONS or (library, device) == ("fastai", "cpu"):
        raise NotTried(f"{library} calls the model, and has no option for that here.")
    return place + OPTIONS[library].format(precision, precision.replace("fp", ""))


def propose(job: Job) -> Iterator[Proposal]:
    models, torch = job.need_models(), sys.modules["torch"]
    types = {weights.dtype for model in models for weights in model.module.parameters()}
    if any(model.uses_autocast for model in models) or types & {torch.float16, torch.bfloat16}:
        raise NotTried("The model runs in 16 bits already.")
    if torch.float32 not in types:
        raise NotTried("The model has no float32 weights.")
    precision = precision_for(models[0].device)
    lines = list(dict.fromkeys(lines_for(model, precision) for model in models))
    is_scaled = precision == "fp16" and job.search.backward_calls > 0
    lines += [SCALER] * (is_scaled and not models[0].called_by)
    remark = "The trial had no GradScaler, which takes a little time." * is_scaled
    yield job.for_model(f"Run the model in {precision}", "\n".join(lines), {KEY: precision}, remark)


def on_model(settings: Settings, model: Model, search: ModelSearch) -> AbstractContextManager[None]:
    torch, inner, device = sys.modules["torch"], model.call, model.device.type
    low = getattr(torch, TYPES[settings[KEY]])

    def call(*arguments: Any, **keys: Any) -> Any:
        with torch.autocast(device, low):
            output = inner(*arguments, **keys)
        return with_each_tensor(output, lambda one: one.float() if one.dtype == low else one)

    return model.calling(call)
