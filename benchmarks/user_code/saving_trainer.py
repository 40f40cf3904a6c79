"""Hugging Face's Trainer on photos, keeping only its last checkpoint. Usage: PHOTOS OUTPUT STEPS"""

import sys
from typing import Any

from torchvision import datasets, transforms
from transformers import Trainer, TrainingArguments, ViTConfig, ViTForImageClassification


class Photos(datasets.ImageFolder):  # type: ignore[misc]
    def __getitem__(self, index: int) -> Any:
        image, label = super().__getitem__(index)
        return {"pixel_values": image, "labels": label}


if __name__ == "__main__":
    photos, output, steps = sys.argv[1:]
    sizes = ViTConfig(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64
    )
    settings = TrainingArguments(
        output, max_steps=int(steps), save_steps=20, save_total_limit=1, use_cpu=True
    )
    crop = transforms.Compose([transforms.RandomResizedCrop(224), transforms.ToTensor()])
    Trainer(ViTForImageClassification(sizes), settings, train_dataset=Photos(photos, crop)).train()
