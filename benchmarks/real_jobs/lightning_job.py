"""Lightning with validation after each epoch. The model is large enough to be the cause."""

import time
from typing import Any

import common
import lightning
import torch
from torch.utils.data import DataLoader, Subset
from torch_common import CLASSES, image_folder, weights_of
from torchvision import datasets, models, transforms

CAUSE = "step"
FUNCTIONS = ["training_step", "backward"]
BATCH_SIZE = 16

options = common.arguments(__doc__)
clock = common.Clock(options)


class Classifier(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.network = models.resnet.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1], CLASSES)

    def training_step(self, batch: Any) -> Any:
        images, labels = batch
        return torch.nn.functional.cross_entropy(self.network(images), labels)

    def validation_step(self, batch: Any) -> None:
        images, labels = batch
        self.log("accuracy", (self.network(images).argmax(1) == labels).float().mean())

    def on_train_epoch_start(self) -> None:
        self.asked = time.perf_counter()

    def on_train_batch_start(self, batch: Any, index: int) -> None:
        clock.add_wait(time.perf_counter() - self.asked)

    def on_train_batch_end(self, outputs: Any, batch: Any, index: int) -> None:
        self.trainer.should_stop = clock.step(len(batch[1]))
        self.asked = time.perf_counter()

    def configure_optimizers(self) -> Any:
        return torch.optim.SGD(self.parameters(), lr=0.01, momentum=0.9)


lightning.seed_everything(0)
augment = transforms.Compose([transforms.RandomResizedCrop(96), transforms.ToTensor()])
photos = datasets.ImageFolder(image_folder(options, 416), augment)
training, validation = Subset(photos, range(384)), Subset(photos, range(384, 416))
if options.cached:
    training = [photos[0]] * len(training)
model = Classifier()
trainer = lightning.Trainer(
    default_root_dir=options.scratch,
    accelerator="cpu",
    max_epochs=-1,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
    enable_model_summary=False,
)
trainer.fit(
    model,
    DataLoader(training, BATCH_SIZE, shuffle=True, num_workers=options.workers or 0),
    DataLoader(validation, BATCH_SIZE),
)
clock.report(CAUSE, FUNCTIONS, weights_of(model))
