"""PyTorch's DataLoader, also where another framework makes or wraps it."""

from . import arguments, hooks


def install(module: object) -> None:
    hooks.install(module)
    arguments.install(module)


PATCHES = {"torch.utils.data.dataloader": install}
