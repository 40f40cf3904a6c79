"""Trains a model on the CPU, and prints the shares of a step by its own clock."""

import json
import sys
import time
from collections import defaultdict

import torch
import torchvision
from torch import nn

# After the steps that are recorded.
FIRST_TIMED = 20

torch.set_num_threads(1)
if sys.argv[1] == "resnet18":
    model, items, batch = torchvision.models.resnet18(), torch.randn(200, 3, 64, 64), 4
else:
    model = nn.Sequential(*(nn.Sequential(nn.Linear(64, 64), nn.Tanh()) for _ in range(40)))
    items, batch = torch.randn(16_000, 64), 32
optimizer = torch.optim.AdamW(model.parameters())
seconds: dict[str, float] = defaultdict(float)
last = time.perf_counter()


def lap(part: str) -> None:
    global last
    before, last = last, time.perf_counter()
    seconds[part] += last - before


for step, inputs in enumerate(torch.utils.data.DataLoader(items, batch_size=batch)):
    lap("data_wait")
    loss = model(inputs).sum()
    lap("forward")
    loss.backward()
    lap("backward")
    optimizer.step()
    optimizer.zero_grad()
    lap("optimizer")
    if step < FIRST_TIMED:
        seconds.clear()
print(json.dumps({part: own / sum(seconds.values()) for part, own in seconds.items()}))
