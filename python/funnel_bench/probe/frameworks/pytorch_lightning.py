"""Lightning, under its older name."""

from . import lightning

NAME = lightning.NAME
