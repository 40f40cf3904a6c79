"""Plain PyTorch on an ImageFolder, with workers that fill the cores."""

import itertools
import os

import common
import torch
from torch_common import image_folder, load_and_crop, tiny_model, train, weights_of
from torchvision import datasets, transforms

CAUSE = "loader"
FUNCTIONS = ["pil_loader"]
BATCH_SIZE = 32

options = common.arguments(__doc__)
torch.manual_seed(0)
load, crop = load_and_crop(options, 128)
augment = transforms.Compose(
    [
        *crop,
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize([0.5] * 3, [0.25] * 3),
    ]
)
loader = torch.utils.data.DataLoader(
    datasets.ImageFolder(image_folder(options, 8192), augment, loader=load),
    batch_size=BATCH_SIZE,
    shuffle=True,
    num_workers=len(os.sched_getaffinity(0)),
)
batches = itertools.repeat(next(iter(loader))) if options.cached else loader
model = tiny_model()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
clock = common.Clock(options)
train(model, optimizer, batches, clock)
clock.report(CAUSE, FUNCTIONS, weights_of(model))
