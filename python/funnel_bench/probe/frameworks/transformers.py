"""Hugging Face's Trainer, which takes its batches through Accelerate."""

NAME = "transformers"
ARGUMENTS = ("num_workers", "persistent_workers", "prefetch_factor", "pin_memory")


def option_for(name: str, value: object) -> str:
    option = f"dataloader_{name}"
    return f"--{option} {value}, or TrainingArguments({option}={value})" * (name in ARGUMENTS)
