"""Checks that a dataset gives the same items with more workers or threads as without."""

from __future__ import annotations

import fcntl
import itertools
import os
import stat
from binascii import crc32
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from .... import contents, fixes, seeds
from ....batches import process_config
from ....data_loaders import stop_workers
from ....fixes.proposal import Unsafe
from ...control import CONTROL
from .feeds import copy_with, sampler_key

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ....fixes.proposal import Settings

SEEDED_KEY = "funnel_seeds_each_fetch"
BATCHES, ITEMS_IN_EACH = 8, 4


def seed_if_checking(index: Any) -> None:
    if process_config().get(SEEDED_KEY):
        seeds.set_all(crc32(ascii(index).encode()))


def digests_of_each(items: Any) -> list[list[str]]:
    return list(map(contents.field_digests, items))


def digests_of_one(item: Any) -> list[list[str]]:
    return [contents.field_digests(item)]


def file_positions() -> dict[int, int]:
    positions = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        with suppress(OSError):
            is_read = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
            if is_read and stat.S_ISREG(os.fstat(descriptor).st_mode):
                positions[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    return positions


@contextmanager
def moved_files(put_back: bool) -> Iterator[list[str]]:
    """The open files whose position changes meanwhile. A fork shares that with this process."""
    before = file_positions()
    moved: list[str] = []
    try:
        yield moved
    finally:
        for descriptor, position in file_positions().items():
            if position != before.get(descriptor, position):
                moved.append(os.readlink(f"/proc/self/fd/{descriptor}").rpartition("/")[2])
                if put_back:
                    os.lseek(descriptor, before[descriptor], os.SEEK_SET)


def read(
    loader: Any, indexes: list[Any], settings: Settings, is_seeded: bool
) -> tuple[list[list[str]], list[str]]:
    """The items' digests, and the open files that were read for them."""
    collate = digests_of_one if loader.batch_sampler is None else digests_of_each
    changes = {sampler_key(loader): indexes, "collate_fn": collate, "persistent_workers": False}
    copy = copy_with(loader, settings, **changes, pin_memory=False, in_order=True)
    process_config()[SEEDED_KEY] = is_seeded
    CONTROL.note_progress()
    try:
        with seeds.kept(), moved_files(copy.num_workers > 0) as moved:  # noqa: SIM117
            with fixes.applied(settings, loader.dataset):
                iterator = iter(copy)
                try:
                    digests = [item for batch in iterator for item in batch]
                finally:
                    stop_workers(iterator)
        return digests, moved
    finally:
        del process_config()[SEEDED_KEY]


def check(loader: Any, settings: Settings) -> None:
    in_threads = "fetch_threads" in settings
    who = "threads" if in_threads else "workers"
    indexes = list(itertools.islice(loader._index_sampler, BATCHES + 1))
    if loader.batch_sampler is not None:
        indexes = [index[:ITEMS_IN_EACH] for index in indexes]
    # What a dataset opens in this process, its later workers would share.
    one_by_one = {"num_workers": min(loader.num_workers, 1)}
    # Threads draw from one random generator, so only what is not random can be compared there.
    first, _ = read(loader, indexes, one_by_one, not in_threads)
    if len(indexes) > 1:
        # Or a shared file might end at the position where that pass has left it.
        last = indexes.pop()
        del first[-(1 if loader.batch_sampler is None else len(last)) :]
    workers = min(int(settings.get("num_workers", one_by_one["num_workers"])), BATCHES)
    try:
        other, moved = read(loader, indexes, {**settings, "num_workers": workers}, not in_threads)
    except Exception as error:
        raise Unsafe(f"The dataset raised {type(error).__name__} with more {who}.") from None
    if moved and (in_threads or workers > 1):
        raise Unsafe(
            f"The {who} would share one open handle of {moved[0]}, and so read wrong items. Open "
            "it in __getitem__, or read it with os.pread, and advise again."
        )
    if len(set(map(tuple, other))) < len(other) == len(set(map(tuple, first))) and workers > 1:
        raise Unsafe(
            "Each worker would give the same items, from its own copy of a random generator or an "
            "iterator. Seed that in worker_init_fn, and advise again."
        )
    if first != other and not contents.agree(
        first, read(loader, indexes, one_by_one, not in_threads)[0], other
    ):
        raise Unsafe(
            f"The items differ with more {who}, so the dataset has a state or a handle that they "
            "cannot share. Mend that, and advise again."
        )
