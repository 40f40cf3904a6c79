"""Lets resize_ grow an item, although its memory is a pool's or a batch's, and not PyTorch's."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any

import torch

from ..patching import replace


def is_borrowed(tensor: Any) -> bool:
    if type(tensor) is not torch.Tensor and not type(tensor).__module__.startswith("torchvision"):
        return False
    if not tensor.is_cpu or tensor.layout != torch.strided or tensor.requires_grad:
        return False
    storage = tensor.untyped_storage()
    return not storage.resizable() and not storage.is_shared()


def wrap(count_of: Any, original: Any) -> Any:
    def resize(tensor: Any, *arguments: Any, **keys: Any) -> Any:
        if is_borrowed(tensor):
            storage, offset = tensor.untyped_storage(), tensor.storage_offset()
            if (offset + count_of(*arguments, **keys)) * tensor.element_size() > storage.nbytes():
                tensor.set_(storage.clone(), offset, tensor.shape, tensor.stride())
        return original(tensor, *arguments, **keys)

    return resize


def count_in_shape(*shape: Any, **keys: Any) -> int:
    return int(torch.empty(*shape, **keys, device="meta").numel())


def count_in_template(the_template: Any, **_: Any) -> int:
    return int(the_template.numel())


@lru_cache(maxsize=None)
def install() -> None:
    replace(torch.Tensor, "resize_", partial(wrap, count_in_shape))
    replace(torch.Tensor, "resize_as_", partial(wrap, count_in_template))
