"""Every back end of decode, against Pillow, on files as people have them."""

import io
import json
import os
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import numpy
import pytest
from conftest import BUILD, ROOT
from PIL import Image, ImageOps

FORMATS = Path(os.environ.get("FUNNEL_TEST_DATA", ROOT.parent / "shared/data")) / "formats"
LEFT_OUT = (BUILD / "plugins-left-out.txt").read_text()
BACKENDS = [name for name in ("opencv", "turbojpeg", "native") if f"decode.{name}:" not in LEFT_OUT]
every_backend = pytest.mark.parametrize("backend", BACKENDS)
pytestmark = pytest.mark.filterwarnings("ignore:Palette images")


def picture(mode="RGB"):
    cells = numpy.random.default_rng(0).integers(0, 256, (5, 6, 4), dtype=numpy.uint8)
    whole = Image.fromarray(cells).resize((45, 31), Image.BICUBIC)
    if mode == "CMYK":
        return Image.frombytes(mode, whole.size, whole.tobytes())
    if mode == "I;16":
        return Image.fromarray(numpy.asarray(whole)[..., 0].astype(numpy.uint16) * 257)
    return whole.convert(mode) if "A" in mode else whole.convert("RGB").convert(mode)


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return sorted(folder / name for name in files)


def by_pillow(path):
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):  # Pillow's own conversion would clip 16 bits
        image = Image.fromarray((numpy.asarray(image) >> 8).astype(numpy.uint8))
    return numpy.asarray(image.convert("RGB"), int)


def differences(funnel, python, backend, paths):
    """The largest difference from Pillow in each file. Its label says which file an image is."""
    listing = funnel.folder / "numbered.txt"
    listing.write_text("".join(f"{path} {label}\n" for label, path in enumerate(paths)))
    # Batches need one shape, so the transform keeps the image, and gives the model its name.
    keeper = python(
        """
        def keep(image):
            name = zlib.crc32(image.tobytes() + str(image.shape).encode())
            if not Path(f"{name}.npy").exists():
                numpy.save(f"{name}.npy", image)
            return numpy.array([name], numpy.int64)
        def pair(batch, labels):
            for name, label in zip(batch.ravel().tolist(), labels.tolist()):
                note([label, name])
        """,
        "keep",
    )
    model = keeper | {"name": "model", "function": "user.py:pair"}
    pipeline = [{"stage": "disk_read"}, {"stage": "decode", "backend": backend}, keeper, model]
    sweep = {"batch_size": 2 * len(paths), "threads": 1}
    assert funnel.sweep(pipeline, "--data", listing, sweep=sweep)["dataset"]["skipped"] == []
    found = {}
    for label, name in python.notes():
        ours, theirs = numpy.load(funnel.folder / f"{name}.npy"), by_pillow(paths[label])
        assert ours.shape == theirs.shape, paths[label]
        assert paths[label].name not in found
        found[paths[label].name] = numpy.abs(ours - theirs).max()
    assert len(found) == len(paths)
    return found


def beyond_rounding(found, backend):
    """OpenCV has its own sums for turning inks into RGB."""
    leeway = {
        name: 2 for name in found if backend == "opencv" and name.startswith(("cmyk", "cymk"))
    }
    return {name: levels for name, levels in found.items() if levels > leeway.get(name, 1)}


@pytest.mark.skipif(not FORMATS.is_dir(), reason="FUNNEL_TEST_DATA has no formats")
@every_backend
def test_other_peoples_files_match_pillow(funnel, python, backend):
    paths = sorted(FORMATS.glob("*/*.??g"))
    assert beyond_rounding(differences(funnel, python, backend, paths), backend) == {}


@every_backend
def test_every_kind_that_pillow_writes_matches_it(funnel, python, backend):
    modes = {
        "JPEG": ["L", "RGB", "CMYK"],
        "PNG": ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"],
        "WEBP": ["RGB", "RGBA"],
        "BMP": [] if "BMP support" in LEFT_OUT else ["1", "L", "P", "RGB", "RGBA"],
        "TIFF": ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16"],
    }
    # Each is named as a JPEG, since the content decides.
    files = {
        f"{mode}-{kind}.JPEG".lower(): encoded(picture(mode), kind)
        for kind in modes
        for mode in modes[kind]
    }
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"):
        files[f"{compression}.tif"] = encoded(picture(), "TIFF", compression=compression)
    exif = Image.Exif()
    exif[0x0112] = 6
    for kind in ("JPEG", "PNG", "WEBP"):
        files[f"turned.{kind}"] = encoded(picture(), kind, exif=exif)
    files["lossless.webp"] = encoded(picture("RGBA"), "WEBP", lossless=True)
    files["progressive.jpg"] = encoded(picture(), "JPEG", progressive=True)
    files["camera.jpg"] = encoded(picture(), "MPO", save_all=True, append_images=[picture("L")])
    files["trailer.jpg"] = encoded(picture(), "JPEG") + b"bytes after the end"
    paths = write(funnel.folder / "files", files)
    assert beyond_rounding(differences(funnel, python, backend, paths), backend) == {}


def files_that_claim_too_much():
    """A few hundred bytes each, which would decode to at least 768 MB."""
    jpeg, png, bmp, tiff = (
        bytearray(encoded(Image.new("RGB", (8, 8)), kind))
        for kind in ("JPEG", "PNG", "BMP", "TIFF")
    )
    webp = bytearray(encoded(Image.new("RGB", (8, 8)), "WEBP", lossless=True))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 16_000, 16_001)
    struct.pack_into(">II", png, 16, 30_000, 30_000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    struct.pack_into("<II", bmp, 18, 30_000, 30_000)
    struct.pack_into("<I", webp, 21, 2**28 - 1)
    tiles = bytearray(tiff)
    for entry in (0, 1):  # the width and the height
        struct.pack_into("<I", tiff, 18 + 12 * entry, 30_000)
    for entry, tag in ((-2, 322), (-1, 323)):  # the same of a tile, in the last two entries
        struct.pack_into("<HHII", tiles, 10 + 12 * (tiles[8] + entry), tag, 4, 1, 32_000)
    kinds = {"a.jpg": jpeg, "a.png": png, "a.bmp": bmp, "a.tif": tiff, "a.webp": webp}
    return kinds | {"tiles.tif": tiles}


@pytest.fixture(scope="module")
def large_photo():
    return encoded(Image.new("RGB", (8700, 5800), "teal"), "JPEG")


def run_in_500_mb(funnel, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500_000_000, 500_000_000))

    process = funnel.start(*arguments, "--json", preexec_fn=cap, stdin=subprocess.DEVNULL)
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return json.loads(out)


def assert_refused_by_name(skipped):
    assert {Path(item["path"]).name for item in skipped} == set(files_that_claim_too_much())
    for item in skipped:
        assert item["reason"].startswith("too large: "), item
        assert item["reason"].endswith("over the limit of 256 megapixels"), item


@every_backend
def test_too_many_pixels_are_refused_before_memory_is_taken(funnel, backend):
    files = files_that_claim_too_much() | {"good.jpg": encoded(picture(), "JPEG")}
    write(funnel.folder / "files", files)
    config = funnel.config([{"stage": "disk_read"}, {"stage": "decode", "backend": backend}])
    result = run_in_500_mb(funnel, "run", config, "--data=files", "-o", funnel.output)["funnel"]
    assert_refused_by_name(result["dataset"]["skipped"])
    assert result["points"][0]["status"] == "ok"


@pytest.mark.skipif("funnel prepare:" in LEFT_OUT, reason="built without prepare")
def test_prepare_refuses_too_many_pixels_and_takes_50_megapixels(funnel, large_photo):
    write(funnel.folder / "files", files_that_claim_too_much() | {"large.jpg": large_photo})
    report = run_in_500_mb(funnel, "prepare", "files", "out", "--size", 100)
    assert_refused_by_name(report["skipped"])
    assert Image.open(funnel.folder / "out/large.jpg").size == (150, 100)
