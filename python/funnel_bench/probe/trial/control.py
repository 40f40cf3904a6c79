"""The folder through which funnel gives orders. targets/job/script/control_folder.cpp makes it.

A signal is a symbolic link, since making one is atomic, and fails if another process was first.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any


class Control:
    def __init__(self) -> None:
        self.folder = Path(os.environ["FUNNEL_PROBE_TRIAL"])
        self.plan: dict[str, Any] = json.loads((self.folder / "plan").read_bytes())
        self.last_progress = 0.0

    def note_progress(self) -> None:
        """Funnel gives up on a job whose loop takes no batch for long."""
        if (now := time.monotonic()) > self.last_progress + 0.2:
            self.last_progress = now
            with suppress(FileNotFoundError):
                os.utime(self.folder / "plan")

    def post(self, name: str, text: str = "yes") -> None:
        with suppress(FileExistsError, FileNotFoundError):
            (self.folder / name).symlink_to(text)

    def read(self, name: str) -> str:
        try:
            return os.readlink(f"{self.folder}/{name}")
        except FileNotFoundError:
            return ""

    def count(self, prefix: str) -> int:
        with suppress(FileNotFoundError):
            return sum(entry.name.startswith(prefix) for entry in self.folder.iterdir())
        return 0

    def ranks(self) -> int:
        """Those on this machine, whichever launcher started them."""
        return max(self.count("began-"), 1)

    def agree(self, name: str, step: int) -> int:
        """Ranks change phase at the step that the first of them proposed."""
        self.post(name, str(step))
        return int(self.read(name) or step)

    def order(self, number: int) -> dict[str, Any] | None:
        with suppress(FileNotFoundError):
            return dict(json.loads((self.folder / f"order-{number}").read_bytes()))
        return None

    def save(self, name: str, record: dict[str, Any]) -> None:
        with suppress(FileNotFoundError):
            draft = self.folder / f"draft-{name}"
            draft.write_bytes(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
            draft.replace(self.folder / name)

    def funnel_has_gone(self) -> bool:
        try:
            status = Path(f"/proc/{self.plan['funnel']}/stat").read_bytes()
        except OSError:
            return True
        return status.rpartition(b") ")[2].startswith(b"Z")


CONTROL = Control()
