"""What the real jobs share: their arguments, their photos, and their own clock.

A job's last line of output is JSON, and is the truth that Funnel's answer is compared with.
"""

import argparse
import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

Batch = TypeVar("Batch")


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("photos", type=Path, help="a folder with JPEGs somewhere below it")
    result.add_argument("scratch", type=Path, help="a folder that the job may write to")
    length = result.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=float, default=15, help="counted from the first step")
    length.add_argument("--steps", type=int, help="in all, with the first")
    result.add_argument("--cached", action="store_true", help="repeat one batch from memory")
    result.add_argument("--workers", type=int, help="an edit that funnel advise may ask for")
    result.add_argument("--native-decode", action="store_true", help="another such edit")
    result.add_argument("--cache", action="store_true", help="another such edit")
    return result


def arguments(description: str | None) -> argparse.Namespace:
    result = parser(description).parse_args()
    result.scratch.mkdir(parents=True, exist_ok=True)
    return result


def list_photos(folder: Path, at_least: int = 1) -> list[Path]:
    """Sorted, and repeated until there are enough."""
    photos = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not photos:
        raise SystemExit(f"{folder} has no JPEGs")
    return photos * -(-at_least // len(photos))


def digest(values: Iterable[Any]) -> str:
    """Of NumPy arrays, or of anything with an exact repr."""
    result = hashlib.sha256()
    for value in values:
        result.update(value.tobytes() if hasattr(value, "tobytes") else repr(value).encode())
    return result.hexdigest()[:16]


class Clock:
    """Runs from the end of the first step, which loads and compiles, to the end of the last."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.most_steps: int | None = options.steps
        self.most_seconds: float = options.seconds
        self.steps = self.items = 0
        self.start = self.end = 0.0
        # None where the job cannot time its wait, so that a run with --cached must tell.
        self.waited: float | None = None
        self.waited_in_step = 0.0

    def add_wait(self, seconds: float) -> None:
        self.waited = self.waited or 0.0
        self.waited_in_step += seconds

    @contextmanager
    def waiting(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.add_wait(time.perf_counter() - start)

    def timed(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Gives the batches, and adds up the time that they take to come."""
        start = time.perf_counter()
        for batch in batches:
            self.add_wait(time.perf_counter() - start)
            yield batch
            start = time.perf_counter()

    def step(self, items: int) -> bool:
        """Call it at the end of each step. True when the job should stop."""
        self.steps += 1
        self.end = time.perf_counter()
        if self.steps == 1:
            self.start = self.end
        else:
            self.items += items
            if self.waited is not None:
                self.waited += self.waited_in_step
        self.waited_in_step = 0.0
        return self.is_done

    @property
    def is_done(self) -> bool:
        if self.most_steps is not None:
            return self.steps >= self.most_steps
        return self.end - self.start >= self.most_seconds

    def report(self, cause: str | None, functions: Sequence[str], results: Iterable[Any]) -> None:
        """`cause` is "loader", "step" or None. Each of `functions` is a right first answer."""
        seconds = max(self.end - self.start, 1e-9)
        truth = {
            "steps": self.steps,
            "items_per_second": self.items / seconds,
            "data_wait": None if self.waited is None else self.waited / seconds,
            "digest": digest(results),
            "cause": cause,
            "functions": list(functions),
        }
        print(f"\n{json.dumps(truth)}", flush=True)
