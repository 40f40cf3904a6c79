"""What funnel prepare does with masks and progressive JPEGs, checked against Pillow."""

import json
import struct

import numpy
import pytest
import test_prepare
from PIL import Image
from test_prepare import by_pillow, contents, picture, psnr, save

pytestmark = test_prepare.pytestmark


def mask(mode, width=101, height=67):
    values = numpy.random.default_rng(0).choice([0, 3, 200], (height, width)).astype(numpy.uint8)
    if mode in ("I;16", "I", "F"):
        kind = {"I;16": numpy.uint16, "I": numpy.int32, "F": numpy.float32}[mode]
        return Image.fromarray(values.astype(kind) * 301)
    image = Image.fromarray(values)
    if mode == "P":
        image.putpalette(picture(256, 1).tobytes())
    return image.convert(mode)


def assert_is_nearest(made, original, size):
    rows, columns = (
        (2 * numpy.arange(new) + 1) * old // (2 * new)
        for new, old in zip(size[::-1], original.size[::-1], strict=True)
    )
    assert (made.mode, made.getpalette()) == (original.mode, original.getpalette())
    assert numpy.array_equal(numpy.asarray(made), numpy.asarray(original)[rows][:, columns])


def prepare(funnel, *options):
    funnel.last = funnel("prepare", "source", "out", "--json", *options)
    return json.loads(funnel.last.stdout)


@pytest.mark.parametrize("name", ["masks", "odd"])
def test_masks_keep_their_values_mode_depth_and_palette(funnel, tmp_path, name):
    modes = {"png": "1 L P LA RGB RGBA I;16", "tif": "1 L P RGB RGBA I;16 I F", "bmp": "1 L P RGB"}
    folder = tmp_path / "source" / name
    for ending, names in modes.items():
        for mode in names.split():
            save(folder / f"{mode}.{ending}", mask(mode))
    save(folder / "lzw.tif", mask("L"), compression="tiff_lzw")
    save(folder / "two-bits.png", mask("RGB").quantize(3), bits=2, transparency=0)
    save(folder / "exact.webp", mask("RGB"), lossless=True)
    report = prepare(funnel, "--size=20")
    assert (report["masks"], report["simplified"], report["skipped"]) == (22, 0, [])
    for path in folder.iterdir():
        made, original = Image.open(tmp_path / "out" / name / path.name), Image.open(path)
        assert made.format == original.format
        assert made.info.get("transparency") == original.info.get("transparency")
        assert_is_nearest(made, original, (30, 20))


def test_labels_are_told_from_photos_by_their_content(funnel, tmp_path):
    dice = numpy.random.default_rng(0)
    noise = dice.integers(0, 256, (120, 180, 3), dtype=numpy.uint8)
    regions = noise[:20, :30].repeat(6, 0).repeat(6, 1)
    on_white = numpy.full_like(noise, 255)
    on_white[40:70, 60:100] = noise[:30, :40]
    depths = dice.integers(500, 9000, (120, 180), dtype=numpy.uint16) * (noise[..., 0] > 99)
    labels = {"instances": regions, "classes": regions[..., 0], "range": depths}
    photos = {"product": on_white, "scan": on_white[..., 0], "grey": noise[..., [0, 0, 0]]}
    for name, pixels in (labels | photos).items():
        save(tmp_path / f"source/{name}.png", Image.fromarray(pixels))
    assert prepare(funnel, "--size=50")["masks"] == len(labels)
    assert prepare(funnel, "--size=50")["masks"] == len(labels)
    for name in labels:
        made, original = (Image.open(tmp_path / f"{side}/{name}.png") for side in ("out", "source"))
        assert_is_nearest(made, original, (75, 50))
    for name in photos:
        expected = by_pillow(tmp_path / f"source/{name}.png", 50)
        assert psnr(Image.open(tmp_path / f"out/{name}.png"), expected) > 48


def test_a_mask_in_a_run_length_bmp_keeps_its_indexes(funnel, tmp_path):
    path = save(tmp_path / "source/a.bmp", mask("P"))
    data = bytearray(path.read_bytes())
    start = int.from_bytes(data[10:14], "little")
    rows = numpy.asarray(mask("P"))[::-1]
    runs = b"".join(b"".join(bytes([1, index]) for index in row) + b"\0\0" for row in rows)
    data[30:38] = struct.pack("<II", 1, len(runs))
    path.write_bytes(data[:start] + runs)
    prepare(funnel, "--size=20")
    assert_is_nearest(Image.open(tmp_path / "out/a.bmp"), Image.open(path), (30, 20))


@pytest.mark.parametrize(
    ("options", "masks"),
    [
        ([], {"SegmentationClass/a.png", "b.seg.png", "train_masks/c.png"}),
        (["--no-default-masks", "--masks=truth/*"], {"truth/d.png"}),
        (["--no-default-masks", "--masks=**/{d,f}.*"], {"truth/d.png", "f.webp"}),
    ],
)
def test_masks_are_known_by_their_names_and_counted(funnel, tmp_path, options, masks):
    names = ["SegmentationClass/a.png", "b.seg.png", "train_masks/c.png", "truth/d.png"]
    names += ["mask/photo.jpg", "with_mask/e.png", "damask.png", "f.webp"]
    noise = numpy.random.default_rng(0).integers(0, 256, (67, 101, 3), dtype=numpy.uint8)
    for name in names:
        save(tmp_path / "source" / name, Image.fromarray(noise), lossless=True)
    summary = funnel("prepare", "source", "out", "--size=20", *options).stdout
    colours = set(Image.fromarray(noise).getdata())
    exact = {name for name in names if set(Image.open(tmp_path / "out" / name).getdata()) < colours}
    assert exact == masks
    assert f"Took {len(masks)} mask" in summary


def test_a_glob_that_matches_no_mask_is_refused(funnel, tmp_path):
    save(tmp_path / "source/truth/a.png", mask("L"))
    refusal = funnel("prepare", "source", "out", "--size=20", "--masks=truth", status=2).stderr
    assert "matches no image" in refusal and "truth/a.png" in refusal
    assert not (tmp_path / "out").exists()


def test_progressive_jpegs_become_baseline_with_the_same_pixels(funnel, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    for mode in ("L", "RGB", "CMYK"):
        save(tmp_path / f"source/{mode}.jpg", picture().convert(mode), progressive=True, exif=exif)
    save(tmp_path / "source/plain.jpg", picture())
    assert prepare(funnel, "--baseline")["made_baseline"] == 3
    for path in (tmp_path / "source").iterdir():
        made, original = Image.open(tmp_path / "out" / path.name), Image.open(path)
        assert "progressive" not in made.info
        assert (made.tobytes(), made.getexif()) == (original.tobytes(), original.getexif())
    assert contents(tmp_path / "out")["plain.jpg"] == contents(tmp_path / "source")["plain.jpg"]
