"""Hugging Face's Trainer, which takes its batches through Accelerate."""

NAME = "transformers"
