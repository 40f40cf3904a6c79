"""The PyTorch models that the step calls: finding them, and changing them for a turn."""
