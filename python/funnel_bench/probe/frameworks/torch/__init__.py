"""PyTorch: batches from the DataLoader, and steps from the optimiser or the model."""

from . import compiler, loader, model

PATCHES = {
    "torch.utils.data.dataloader": loader.install,
    "torch": model.install,
    "torch._dynamo.utils": compiler.hide_module_call,
    "torch._dynamo.trace_rules": compiler.hide_files,
    "torch._dynamo.polyfills.itertools": compiler.trace_both_cycles,
    "torch._dynamo.eval_frame": compiler.install,
}
