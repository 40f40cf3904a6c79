"""Photos shrunk once by funnel prepare, where they are far larger than the model's input."""

from __future__ import annotations

import builtins
import io
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import contents, seeds
from ..batches import arrays_in
from ..loops import own_rank
from ..patching import replace
from .proposal import REDIRECTS, SAMPLE_ITEMS, Job, NotTried, Proposal, Settings, transforms_of

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 70
KEY = "pre_resize"
ON_A_SAMPLE = True
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
DECODERS = ("PIL", "cv2", "torchvision", "imageio", "skimage", "tensorflow")
# With this side, the photos are read as they are, and listed.
LISTING = 0


def folder() -> Path:
    """It outlasts a start."""
    return Path(os.environ["FUNNEL_PROBE_TRIAL"]).parent / f"sample-{own_rank()}"


def readers() -> Iterator[tuple[Any, str]]:
    yield from ((builtins, "open"), (io, "open"))
    for module, name in (("cv2", "imread"), ("torchvision.io.image", "read_file")):
        if hasattr(sys.modules.get(module), name):
            yield sys.modules[module], name


@contextmanager
def applied(settings: Settings, dataset: Any) -> Iterator[None]:
    # A worker that is spawned is not yet a rank, so the settings cannot name the folder.
    place = Path(os.environ.setdefault("FUNNEL_PROBE_SAMPLE", str(folder())))
    is_listing = int(settings[KEY]) == LISTING
    copies = {} if is_listing else json.loads((place / "copies").read_bytes())
    log = os.open(place / "opened", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def redirect(file: str) -> str:
        path = os.path.abspath(file)  # noqa: PTH100
        if is_listing and path.lower().endswith(SUFFIXES):
            os.write(log, os.fsencode(path) + b"\0")
        return str(copies.get(path, file))

    def wrap(original: Any) -> Any:
        def read(*arguments: Any, **keys: Any) -> Any:
            is_written = set(str(keys.get("mode", arguments[1:2]))) & set("wax+")
            if arguments and isinstance(arguments[0], (str, os.PathLike)) and not is_written:
                arguments = redirect(os.fsdecode(arguments[0])), *arguments[1:]
            return original(*arguments, **keys)

        return read

    with ExitStack() as stack:
        stack.callback(os.close, log)
        REDIRECTS.append(redirect)
        stack.callback(REDIRECTS.pop)
        for owner, name in readers():
            stack.callback(replace(owner, name, wrap))
        yield


def first_images(job: Job, side: int, batches: int) -> Any:
    """Under one seed. It reads on, for that many batches in all."""
    feed = job.source.new_feed()
    assert feed
    feed.wanted = {KEY: side, "num_workers": min(job.workers, 1)}
    images: Any = None
    with seeds.kept(), closing(feed):
        seeds.set_all(0)
        for _ in range(batches):
            try:
                arrays = (array for _, array in arrays_in(feed.next()) if len(array.shape) == 4)
            except StopIteration:
                continue
            images = next(arrays, None) if images is None else images
    numpy = sys.modules["numpy"]
    return numpy.asarray(images.float().cpu() if contents.is_tensor(images) else images, float)


def list_photos(job: Job) -> tuple[list[str], Any]:
    batches = math.ceil((SAMPLE_ITEMS + 8) / job.batch_items)
    images = first_images(job, LISTING, batches)
    opened = [os.fsdecode(path) for path in (folder() / "opened").read_bytes().split(b"\0")[:-1]]
    photos = sorted(set(opened))
    if not photos:
        raise NotTried("The dataset was not seen to open image files.")
    # The sample has come round again by now.
    if len(opened) == len(photos):
        raise NotTried("The dataset keeps what it has read, so a sample would not show the gain.")
    return photos, images


def prepare(job: Job, photos: list[str], side: int) -> None:
    originals, copies = folder() / "originals", folder() / "small"
    originals.mkdir()
    names = {photo: f"{number}{Path(photo).suffix}" for number, photo in enumerate(photos)}
    for photo, name in names.items():
        shutil.copyfile(photo, originals / name)
    command = [job.program, "prepare", str(originals), str(copies), f"--size={side}", "--json"]
    made = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    if made["written_bytes"] > made["written_source_bytes"] / 2:
        raise NotTried(f"The photos are not far larger than the {side} pixels needed.")
    found = {photo: str(copies / name) for photo, name in names.items() if (copies / name).exists()}
    (folder() / "copies").write_text(json.dumps(found))


def propose(job: Job) -> Iterator[Proposal]:
    job.source.need("sample")
    job.need_costly_loader()
    if not job.image_side or sum(job.libraries.get(name, 0) for name in DECODERS) < 0.3:
        raise NotTried("Little of the loader's time goes to reading photos.")
    # 256 for 224 is the custom. A random resized crop keeps about 73% of a side on average.
    steps = [*transforms_of(job.source.dataset), getattr(job.source.loader, "after_item", None)]
    crops = any("ResizedCrop" in repr(step) for step in steps)
    margin = 1.375 if crops else 256 / 224
    side = 8 * math.ceil(job.image_side * margin / 8 - 1e-9)
    shutil.rmtree(folder(), ignore_errors=True)
    folder().mkdir()
    photos, before = list_photos(job)
    prepare(job, photos, side)
    # Where such a crop falls depends on the photo's size, even under one seed.
    after = before if crops else first_images(job, side, 1)
    if before.shape != after.shape or abs(before - after).mean() > 0.5 * before.std():
        raise NotTried(
            "The batches look different with smaller photos, as they do when patches are cut at "
            "full size."
        )
    root = os.path.commonpath([str(Path(photo).parent) for photo in photos])
    words = ("funnel", "prepare", root, f"{root}-{side}", "--size", str(side))
    yield Proposal(
        f"Resize the photos once, to a shorter side of {side}",
        f"{shlex.join(words)}  # then read them from there",
        {KEY: side},
        "It was tried on a sample, read from memory. Coordinates in pixels must be scaled too, "
        "which funnel prepare does for COCO and VOC.",
        "pixels",
    )
