"""timm's create_loader with RandAugment, its prefetcher, and one worker that outlasts epochs."""

import itertools
import os

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")

import common
import timm.data
import timm.optim
import timm.utils
import torch
from torch_common import CLASSES, image_folder, train, weights_of

CAUSE = "loader"
FUNCTIONS = ["__getitem__"]

options = common.arguments(__doc__)
timm.utils.random_seed(0)
torch.set_num_threads(1)
loader = timm.data.create_loader(
    timm.data.create_dataset("", str(image_folder(options, 1024))),
    input_size=(3, 32, 32),
    batch_size=32,
    is_training=True,
    auto_augment="rand-m9-mstd0.5",
    num_workers=options.workers or 1,
    use_multi_epochs_loader=True,
    device=torch.device("cpu"),
)
batches = itertools.repeat(next(iter(loader))) if options.cached else loader
model = timm.create_model("test_resnet", num_classes=CLASSES)
optimizer = timm.optim.create_optimizer_v2(model, "sgd", lr=0.01)
clock = common.Clock(options)
train(model, optimizer, batches, clock)
clock.report(CAUSE, FUNCTIONS, weights_of(model))
