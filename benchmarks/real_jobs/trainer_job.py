"""Hugging Face's Trainer on photos, with accumulation of 16 and no workers."""

import os
from typing import Any

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")

import common
import torch
import transformers
from PIL import Image
from torch_common import CLASSES, load_and_crop, weights_of
from torchvision import transforms

CAUSE = "loader"
FUNCTIONS = ["__getitem__"]
BATCH_SIZE = 8
ACCUMULATION = 16

options = common.arguments(__doc__)
clock = common.Clock(options)
photos = common.list_photos(options.photos, 4096)[:4096]
load, crop = load_and_crop(options, 64)
augment = transforms.Compose([*crop, transforms.ToTensor()])


class Photos:
    def __len__(self) -> int:
        return len(photos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        path = photos[index]
        image = load(path) if options.native_decode else Image.open(path).convert("RGB")
        return {"pixel_values": augment(image), "labels": index % CLASSES}


class Cached(Photos):
    def __init__(self) -> None:
        self.sample = super().__getitem__(0)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.sample


class TimedTrainer(transformers.Trainer):  # type: ignore[misc]
    def get_batch_samples(self, *arguments: Any) -> Any:
        with clock.waiting():
            return super().get_batch_samples(*arguments)


class Timer(transformers.TrainerCallback):  # type: ignore[misc]
    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_training_stop = clock.step(BATCH_SIZE * ACCUMULATION)


torch.manual_seed(0)
config = transformers.ViTConfig(
    image_size=64,
    hidden_size=32,
    intermediate_size=64,
    num_hidden_layers=1,
    num_attention_heads=2,
    num_labels=CLASSES,
)
model = transformers.ViTForImageClassification(config)
settings = transformers.TrainingArguments(
    output_dir=options.scratch / "trainer",
    per_device_train_batch_size=BATCH_SIZE,
    gradient_accumulation_steps=ACCUMULATION,
    num_train_epochs=1000,
    save_strategy="no",
    report_to="none",
    disable_tqdm=True,
    use_cpu=True,
    dataloader_num_workers=options.workers or 0,
)
dataset = Cached() if options.cached else Photos()
TimedTrainer(model, settings, train_dataset=dataset, callbacks=[Timer()]).train()
clock.report(CAUSE, FUNCTIONS, weights_of(model))
