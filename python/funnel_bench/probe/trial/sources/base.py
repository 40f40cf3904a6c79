"""What the fixes know of the loop's loader. This much holds for one that cannot be changed."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from ...fixes.proposal import NotTried

if TYPE_CHECKING:
    from ...batches import Epoch
    from ...fixes.proposal import Settings
    from ..feed import Feed


class Source:
    # The settings that it has, as the fixes name them.
    options: tuple[str, ...] = ()
    loader: Any = None
    dataset: Any = None
    # The FILE:LINE at which it is made.
    made_at = ""
    # Zero if they are unknown.
    length = batch_size = 0
    # None if it may work ahead in ways of its own.
    workers: int | None = None
    # The batches that its workers keep ready.
    ahead = 0
    pinned = persistent = False
    # Whether a trial's batches can go to the loop, and whether they go on from where it is.
    can_feed_loop = keeps_order = False

    def __init__(self, facts: dict[str, Any]) -> None:
        self.name: str = facts.get("dataset", "")
        self.workers = facts.get("workers")
        self.ahead = 2 * (self.workers or 0)

    def description(self) -> dict[str, Any]:
        return {
            "dataset": self.name,
            "length": self.length,
            "batch_size": self.batch_size,
            "workers": self.workers,
            "ahead": self.ahead,
            "changed_at": [],
        }

    def files(self) -> list[str]:
        """Where the user's code for it is, each as FILE:LINE."""
        module = sys.modules.get(type(self.dataset).__module__)
        return [self.made_at, f"{getattr(module, '__file__', '')}:0"]

    def refusal(self, arguments: dict[str, int]) -> str:
        """Why the arguments of --threads and --batch-size did not take effect, or nothing."""
        return (
            "--threads and --batch-size set the arguments of a PyTorch DataLoader, and this loop "
            "has none. Use the script's own options."
        ) * bool(arguments)

    def need(self, option: str) -> None:
        if option not in self.options:
            raise NotTried("This kind of loader has no such setting that Funnel can try.")

    def edit(self, name: str, value: object) -> str:
        """How the user sets it. Raises NotTried if they cannot."""
        raise NotImplementedError

    def check_items(self, settings: Settings) -> None:
        """Raises Unsafe if more workers or threads would change the items."""

    def new_feed(self) -> Feed | None:
        return None

    def feed_beside_loop(self) -> Feed | None:
        return self.new_feed()

    def feed_in_loop(self, epoch: Epoch, place: int) -> Feed | None:
        """From now on, the job's own loader rests."""
        return self.new_feed()
