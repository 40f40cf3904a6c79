"""Has Funnel decode what Pillow would hand to RandomResizedCrop, as an edit of the script would."""

from __future__ import annotations

import io
import sys
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..patching import replace
from .proposal import Job, NotTried, Proposal, Settings, transforms_of

if TYPE_CHECKING:
    from collections.abc import Iterator

RANK = 60
KEY = "native_decode"


def opening_crop(transform: Any) -> Any:
    """The bilinear RandomResizedCrop that it begins with, or None."""
    kind = type(transform)
    if not str(kind.__module__).startswith("torchvision.transforms"):
        return None
    if kind.__name__ == "Compose" and transform.transforms:
        return opening_crop(transform.transforms[0])
    is_crop = kind.__name__ == "RandomResizedCrop"
    return transform if is_crop and "bilinear" in str(transform.interpolation).lower() else None


def crop_of(dataset: Any) -> Any:
    """None if there are several."""
    crops = [crop for crop in map(opening_crop, transforms_of(dataset)) if crop is not None]
    return crops[0] if len(set(map(id, crops))) == 1 else None


def arguments_for(crop: Any) -> str:
    """Of DecodeRandomCrop, as they are typed."""
    height, width = crop.size
    text = str(height if height == width else (height, width))
    for name, usual in (("scale", (0.08, 1.0)), ("ratio", (3 / 4, 4 / 3))):
        if (value := tuple(getattr(crop, name))) != usual:
            text += f", {name}={value}"
    return text


def is_unread(image: Any) -> bool:
    """A colour JPEG that has been opened, but neither decoded nor drafted."""
    return (
        type(image).__name__ == "JpegImageFile"
        and image.mode == "RGB"
        and bool(image.tile)
        and not image.decoderconfig
    )


def wrap_convert(original: Any) -> Any:
    def convert(image: Any, *arguments: Any, **keys: Any) -> Any:
        if arguments != ("RGB",) or keys or not is_unread(image):
            return original(image, *arguments, **keys)
        # A second image, since the caller may close this one and its file.
        later = object.__new__(type(image))
        image.fp.seek(0)
        vars(later).update(vars(image), fp=io.BytesIO(image.fp.read()), _exclusive_fp=False)
        return later

    return convert


@lru_cache(maxsize=None)
def decoder_class() -> Any:
    file = Path(__file__).parents[2] / "funnel_transform/__init__.py"
    spec = spec_from_file_location("funnel_transform", file)
    assert spec and spec.loader
    module = sys.modules["funnel_transform"] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.DecodeRandomCrop


@contextmanager
def applied(settings: Settings, dataset: Any) -> Iterator[None]:
    from PIL.JpegImagePlugin import JpegImageFile

    crop = crop_of(dataset)
    decode = decoder_class()(crop.size, crop.scale, crop.ratio)

    def wrap_forward(original: Any) -> Any:
        def forward(own: Any, *inputs: Any) -> Any:
            if own is not crop or len(inputs) != 1 or not is_unread(inputs[0]):
                return original(own, *inputs)
            inputs[0].fp.seek(0)
            return decode.image(inputs[0].fp.read())

        return forward

    with ExitStack() as stack:
        # It puts off Pillow's decoding until something looks at the pixels.
        stack.callback(replace(JpegImageFile, "convert", wrap_convert))
        # On the class, since the crop itself is pickled for a worker that is spawned.
        stack.callback(replace(type(crop), "forward", wrap_forward))
        yield


def propose(job: Job) -> Iterator[Proposal]:
    job.source.need("transform")
    job.need_costly_loader()
    if job.libraries.get("PIL", 0) < 0.2:
        raise NotTried("Little of the loader's time goes to Pillow.")
    if (crop := crop_of(job.source.dataset)) is None:
        raise NotTried(
            "The dataset has no transform that begins with a bilinear RandomResizedCrop."
        )
    use = 'use load(path) for Image.open(path).convert("RGB")'
    use = "pass ImageFolder(..., loader=load)" if job.source.name == "ImageFolder" else use
    yield Proposal(
        "Decode only each JPEG's crop, with Funnel's decoder",
        f"load = funnel_bench.DecodeRandomCrop({arguments_for(crop)}).image  # {use}, and drop "
        "RandomResizedCrop",
        {KEY: "true"},
        "The crops stay the same, and the pixels nearly so. It needs Funnel's wheel.",
        "pixels",
    )
