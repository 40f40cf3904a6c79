"""Lightning, which takes its batches straight from the DataLoader."""

from .. import loops

NAME = "lightning"
loops.OPEN_ANYWHERE.add(NAME)
