"""Hugging Face's image processors. They get the pictures resized, and do the rest as usual."""

from __future__ import annotations

import sys
from typing import Any

from ...patching import replace
from .. import SWITCH, is_from

BACKENDS = ("TorchvisionBackend", "PilBackend")
QWEN = ("Qwen2VLImageProcessor", "Qwen2VLImageProcessorPil")
# Those of the methods that run before the resize or choose it.
PREPARING = ("process_image", "_prepare_image_like_inputs", "_prepare_images_structure")
RESIZING = ("_preprocess", "resize")
FINISHING = ("_preprocess", "center_crop", "rescale_and_normalize", "rescale", "normalize")
SCALING = ("do_rescale", "rescale_factor", "do_normalize", "image_mean", "image_std")


def owner_of(processor: Any, name: str) -> str:
    """The class whose method it runs, unless the job has patched that."""
    method = getattr(processor, name, None)
    return (
        method.__qualname__.partition(".")[0] if method and is_from(method, "transformers") else ""
    )


def resizer_of(processor: Any) -> str:
    """The class that resizes for it, if all that leads up to that is known."""
    owners = {owner_of(processor, name) for name in RESIZING}
    prepares = {owner_of(processor, name) for name in PREPARING} <= {
        *BACKENDS,
        "BaseImageProcessor",
    }
    is_shipped = type(processor).__module__.startswith("transformers.")
    owner = owners.pop()
    return owner if is_shipped and prepares and not owners and owner in BACKENDS + QWEN else ""


def size_after(processor: Any, is_qwen: bool, image: Any, keys: dict[str, Any]) -> Any:
    """Height and width, by the library's own functions."""
    import numpy

    size, (width, height) = keys["size"], image.size
    library: Any = sys.modules[processor.resize.__module__]
    if is_qwen:
        factor = keys["patch_size"] * keys["merge_size"]
        return library.smart_resize(height, width, factor, size.shortest_edge, size.longest_edge)
    if size.shortest_edge and size.longest_edge:
        edges = size.shortest_edge, size.longest_edge
        return library.get_size_with_aspect_ratio((height, width), *edges)
    if size.shortest_edge:
        blank = numpy.broadcast_to(0, (3, height, width))
        return library.get_resize_output_image_size(
            blank, size.shortest_edge, False, input_data_format=library.ChannelDimension.FIRST
        )
    if size.max_height and size.max_width:
        most = size.max_height, size.max_width
        return library.get_image_size_for_max_height_width((height, width), *most)
    return size.height, size.width


def resized(processor: Any, is_qwen: bool, image: Any, keys: dict[str, Any]) -> Any:
    """One image, as the processor has it after its resize."""
    import numpy

    from .. import methods, pending
    from ..decoder import Declined

    what, is_torch = f"decode and {type(processor).__name__}", processor.backend == "torchvision"

    def as_usual(given: Any) -> Any:
        more = {"factor": keys["patch_size"] * keys["merge_size"]} if is_qwen else {}
        pixels = processor.process_image(given, **keys)
        pixels = pixels[None] if is_torch else pixels
        pixels = processor.resize(pixels, size=keys["size"], resample=keys["resample"], **more)
        return pixels[0] if is_torch else pixels

    recipe = pending.rgb_recipe_of(image)
    if recipe is None or "transparency" in image.info:
        return methods.pass_on_reason(image, as_usual(image), what)
    reason = pending.READ_TOO_SOON
    try:
        height, width = size_after(processor, is_qwen, image, keys)
        given = recipe._replace(is_tensor=is_torch)
        resample = 2 if keys["resample"] is None else keys["resample"]
        ours = pending.recipe_of(methods.resize(image, given, what, (width, height), resample))
    except (Declined, TypeError, ValueError) as error:
        ours, reason = None, str(error) if isinstance(error, Declined) else "its size is unusual"
    if ours is None:
        pending.settle(image, reason, what)
        return as_usual(image)

    def fast() -> Any:
        if is_torch:
            out = numpy.empty((3, height, width), "uint8")
        else:
            out = numpy.empty((height, width, 3), "uint8").transpose(2, 0, 1)
        ours.write(what, out)
        return sys.modules["torch"].from_numpy(out) if is_torch else out

    return ours.make(what, fast, lambda: as_usual(recipe.by_pillow()))


def stacked_floats(processor: Any, images: list[Any], keys: dict[str, Any]) -> Any:
    """In reused memory. The processor's own fresh pages cost half as much as the decoding."""
    import numpy
    import torch

    from .. import decoder

    if keys["do_center_crop"]:
        images = [processor.center_crop(image, keys["crop_size"]) for image in images]
    shape = tuple(images[0].shape)
    is_alike = all(image.shape == shape and image.dtype == torch.uint8 for image in images)
    if not is_alike or shape[0] != 3:
        return None
    ramp = torch.arange(256, dtype=torch.uint8, device="cpu").repeat(1, 3, 1, 1)
    table = processor.rescale_and_normalize(ramp, *(keys[name] for name in SCALING))
    if table.dtype != torch.float32 or table.numel() != 768:
        return None
    out, table = decoder.package().empty((len(images), *shape), "float32"), table[0, :, 0]
    for image, place in zip(images, out):
        for channel in range(3):
            numpy.take(
                table[channel].numpy(), image[channel].numpy(), out=place[channel], mode="wrap"
            )
    return torch.from_numpy(out)


def finished(processor: Any, images: list[Any], keys: dict[str, Any]) -> Any:
    from .. import checker, tally

    what = f"{type(processor).__name__}'s normalising"
    is_plain = {owner_of(processor, name) for name in FINISHING} == {BACKENDS[0]}
    is_plain = is_plain and keys.get("return_tensors") == "pt" and not keys.get("do_pad")
    if is_plain and tally.has_run_fast() and what not in checker.OFF:
        floats = stacked_floats(processor, images, keys)
        if floats is not None:
            if not checker.is_due(what):
                feature = sys.modules["transformers"].BatchFeature
                return feature({"pixel_values": floats}, tensor_type="pt")
            theirs = processor._preprocess(images, **keys)
            checker.agrees(what, floats, theirs["pixel_values"], 1e-6)
            return theirs
    return processor._preprocess(images, **keys)


def pillow_images_in(given: Any, depth: int = 2) -> list[Any]:
    """With None for anything else."""
    if isinstance(given, sys.modules["PIL.Image"].Image):
        return [given]
    if not (depth and type(given) in (list, tuple) and len(set(map(is_list, given))) == 1):
        return [None]
    return [image for part in given for image in pillow_images_in(part, depth - 1)]


def is_list(given: Any) -> bool:
    return isinstance(given, (list, tuple))


def install(module: Any) -> None:
    def wrap(original: Any) -> Any:
        def preprocess(processor: Any, images: Any, *arguments: Any, **keys: Any) -> Any:
            is_usual = keys.get("do_resize") and str(keys.get("device") or "cpu") == "cpu"
            is_usual = is_usual and not arguments and "expected_ndims" not in keys
            if SWITCH.is_on and is_usual and (resizer := resizer_of(processor)):
                flat = pillow_images_in(images)
                if flat and all(image is not None for image in flat):
                    small = [resized(processor, resizer in QWEN, image, keys) for image in flat]
                    return finished(processor, small, {**keys, "do_resize": False})
            return original(processor, images, *arguments, **keys)

        return preprocess

    if is_from(module.BaseImageProcessor._preprocess_image_like_inputs, "transformers"):
        replace(module.BaseImageProcessor, "_preprocess_image_like_inputs", wrap)


PATCHES = {"transformers.image_processing_utils": install}
