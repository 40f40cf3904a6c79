"""What funnel prepare does with masks, boxes and progressive JPEGs, checked against Pillow."""

import json

import numpy
import pytest
import test_prepare
from PIL import Image, ImageOps
from test_prepare import contents, picture, save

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
    original = ImageOps.exif_transpose(original)
    rows, columns = (
        (2 * numpy.arange(new) + 1) * old // (2 * new)
        for new, old in zip(size[::-1], original.size[::-1], strict=True)
    )
    assert (made.mode, made.getpalette()) == (original.mode, original.getpalette())
    assert numpy.array_equal(numpy.asarray(made), numpy.asarray(original)[rows][:, columns])


def prepare(funnel, *options):
    funnel.last = funnel("prepare", "source", "out", "--json", *options)
    return json.loads(funnel.last.stdout)


def test_masks_keep_their_values_mode_depth_and_palette(funnel, tmp_path):
    modes = {"png": "1 L P LA RGB RGBA I;16", "tif": "1 L P RGB RGBA I;16 I F", "bmp": "1 L P RGB"}
    folder = tmp_path / "source/masks"
    for ending, names in modes.items():
        for mode in names.split():
            save(folder / f"{mode}.{ending}", mask(mode))
    save(folder / "lzw.tif", mask("L"), compression="tiff_lzw")
    save(folder / "two-bits.png", mask("RGB").quantize(3), bits=2, transparency=0)
    report = prepare(funnel, "--size=20")
    assert (report["masks"], report["simplified"], report["skipped"]) == (21, 0, [])
    for path in folder.iterdir():
        made, original = Image.open(tmp_path / "out/masks" / path.name), Image.open(path)
        assert made.format == original.format
        assert made.info.get("transparency") == original.info.get("transparency")
        assert_is_nearest(made, original, (30, 20))


def test_a_mask_is_turned_upright_as_its_photo_is(funnel, tmp_path):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        save(tmp_path / f"source/{orientation}_mask.png", mask("L"), exif=exif)
    prepare(funnel, "--size=20")
    for path in (tmp_path / "source").iterdir():
        size = (30, 20) if path.name < "5" else (20, 30)
        assert_is_nearest(Image.open(tmp_path / "out" / path.name), Image.open(path), size)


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
    for name in names:
        save(tmp_path / "source" / name, mask("RGB"), lossless=True)
    summary = funnel("prepare", "source", "out", "--size=20", *options).stdout
    exact = {name for name in names if len(Image.open(tmp_path / "out" / name).getcolors(999)) == 3}
    assert exact == masks
    assert f"Took {len(masks)} mask" in summary
    assert "--masks GLOB" in " ".join(summary.split())


def test_a_glob_that_matches_no_mask_is_refused(funnel, tmp_path):
    save(tmp_path / "source/truth/a.png", mask("L"))
    refusal = funnel("prepare", "source", "out", "--size=20", "--masks=truth", status=2).stderr
    assert "matches no image" in refusal and "truth/a.png" in refusal
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "text", "format_name"),
    [
        ("source/a.xml", "<annotation><bndbox><xmin>3</xmin></bndbox></annotation>", "VOC"),
        ("annotations/train.json", '{"images": [' + "0, " * 10**6 + '{"bbox": [1]}]}', "COCO"),
        ("source/a.txt", "0 0.5 0.5 0.2 0.2", None),
    ],
    ids=["VOC", "COCO", "YOLO"],
)
def test_boxes_in_pixels_are_warned_of_before_writing(funnel, tmp_path, name, text, format_name):
    save(tmp_path / "source/a.jpg", picture())
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    warnings = prepare(funnel, "--size=20")["warnings"]
    assert [one["id"] for one in warnings] == (["boxes_in_pixels"] if format_name else [])
    assert not format_name or format_name in funnel.last.stderr.split("to write")[0]
    assert "boxes" not in funnel("prepare", "source", "packed", "--format=tar").stderr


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
