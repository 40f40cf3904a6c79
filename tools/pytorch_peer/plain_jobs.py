"""Whole jobs, written as a user would write them, for Funnel's figures to be checked against.

The one argument is a JSON object: "job" names a function here, and the rest are its arguments. The
answer is a JSON object with items_per_second. Exits 3 without PyTorch, or a GPU that it needs.
"""

import itertools
import json
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

try:
    import torch
    import torchvision
    from PIL import Image
    from torchvision import transforms
except ImportError as error:
    print(f"{sys.executable} cannot import PyTorch: {error}", file=sys.stderr)
    sys.exit(3)


def rate_of(step: Callable[[], int], seconds: float, device: str = "cpu") -> float:
    """A step gives its number of items. The first ones choose algorithms, and are not counted."""

    def wait() -> float:
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    for _ in range(3):
        step()
    items, start = 0, wait()
    while time.perf_counter() - start < seconds:
        items += step()
    return items / (wait() - start)


class Photos:
    """The usual training set. It repeats the files, so that no epoch ends."""

    def __init__(self, root: str) -> None:
        self.files = sorted(Path(root).rglob("*.jpg"))
        self.transform = transforms.Compose(
            [
                transforms.RandomResizedCrop(224),
                transforms.RandomHorizontalFlip(),
                transforms.ToTensor(),
                transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
            ]
        )

    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> tuple[Any, int]:
        image = Image.open(self.files[index % len(self.files)]).convert("RGB")
        return self.transform(image), index % 1000


def trainer(network: str, device: str, training: bool = True) -> Callable[[Any, Any], int]:
    """On a GPU, in mixed precision and channels-last."""
    on_gpu = device == "cuda"
    torch.backends.cudnn.benchmark = True
    layout = torch.channels_last if on_gpu else torch.contiguous_format
    net = torchvision.models.get_model(network).to(device, memory_format=layout).train(training)
    optimiser = torch.optim.SGD(net.parameters(), lr=1e-4, momentum=0.9)
    scaler = torch.amp.GradScaler(enabled=on_gpu)

    def step(images: Any, labels: Any) -> int:
        images = images.to(device, non_blocking=True, memory_format=layout)
        with torch.set_grad_enabled(training), torch.autocast(device, enabled=on_gpu):
            loss = torch.nn.functional.cross_entropy(net(images), labels.to(device))
        if training:
            optimiser.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimiser)
            scaler.update()
        return len(images)

    return step


def model(network: str, batch_size: int, seconds: float, device: str, **options: Any) -> float:
    step = trainer(network, device, **options)
    images = torch.randn(batch_size, 3, 224, 224, device=device)
    labels = torch.randint(1000, [batch_size], device=device)
    return rate_of(lambda: step(images, labels), seconds, device)


def train(root: str, workers: int, seconds: float, device: str) -> float:
    step = trainer("resnet18", device)
    batch_size = 64 if device == "cuda" else 4
    batches = iter(
        torch.utils.data.DataLoader(
            Photos(root), batch_size, num_workers=workers, pin_memory=device == "cuda"
        )
    )
    # Past the batches that the workers make while the model starts.
    for _ in range(4 * workers):
        step(*next(batches))
    return rate_of(lambda: step(*next(batches)), seconds, device)


def decode(root: str, batch_size: int, seconds: float, device: str) -> float:
    """It only decodes."""
    files = itertools.cycle([torchvision.io.read_file(file) for file in Photos(root).files])

    def step() -> int:
        batch = list(itertools.islice(files, batch_size))
        return len(torchvision.io.decode_jpeg(batch, "RGB", device))

    return rate_of(step, seconds, device)


def load_on_one_core(root: str, seconds: float) -> float:
    photos, indexes = Photos(root), itertools.count(os.getpid())
    return rate_of(lambda: len([photos[next(indexes)] for _ in range(16)]), seconds)


def load(root: str, workers: int, seconds: float) -> float:
    torch.set_num_threads(1)
    with multiprocessing.get_context("fork").Pool(workers) as pool:
        return sum(pool.starmap(load_on_one_core, [(root, seconds)] * workers, 1))


def main() -> int:
    request = json.loads(sys.argv[1])
    if request.get("device") == "cuda" and not torch.cuda.is_available():
        print(f"PyTorch {torch.__version__} in {sys.executable} sees no GPU", file=sys.stderr)
        return 3
    jobs: dict[str, Callable[..., float]] = {
        job.__name__: job for job in (model, train, decode, load)
    }
    print(json.dumps({"items_per_second": jobs[request.pop("job")](**request)}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
