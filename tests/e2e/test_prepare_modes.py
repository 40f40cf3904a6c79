"""A copy has its source's mode, depth and orientation, as Pillow sees them."""

import json
import struct

import numpy
import pytest
import test_prepare
from PIL import Image, ImageOps, PngImagePlugin
from test_prepare import by_pillow, picture, psnr, save

pytestmark = test_prepare.pytestmark
ORIENTATION = 0x0112


def prepare(funnel, *options):
    report = json.loads(funnel("prepare", "source", "out", "--json", *options).stdout)
    assert report["skipped"] == []
    return report


def pairs(folder):
    for path in sorted((folder / "source").iterdir()):
        yield Image.open(folder / "out" / path.name), Image.open(path)


def turned(orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    return exif


def photo(mode):
    """Its channels all differ, and have grain."""
    smooth = numpy.dstack([picture(seed=1), picture(seed=2)])[..., : Image.getmodebands(mode)]
    grain = numpy.random.default_rng(0).integers(-9, 9, smooth.shape)
    return Image.frombytes(mode, (240, 180), (smooth + grain).clip(0, 255).astype("u1").tobytes())


@pytest.mark.parametrize("side", [64, 500])
@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tif"])
def test_a_loader_sees_the_same_with_and_without_exif(funnel, tmp_path, ending, side):
    for orientation in range(1, 9):
        save(tmp_path / f"source/{orientation}.{ending}", picture(), exif=turned(orientation))
    assert prepare(funnel, "--size", side)["resized"] == (8 if side == 64 else 0)
    for orientation, (made, original) in enumerate(pairs(tmp_path), 1):
        assert made.getexif().get(ORIENTATION, 1) == orientation
        for load in (ImageOps.exif_transpose, Image.Image.copy):
            ours, theirs = load(made), load(original)
            assert (ours.width > ours.height) == (theirs.width > theirs.height)
            assert psnr(ours, theirs.resize(ours.size, Image.BILINEAR)) > 31


def test_a_tagged_photo_and_its_untagged_mask_still_line_up(funnel, tmp_path):
    save(tmp_path / "source/a.jpg", picture(), exif=turned(6))
    save(tmp_path / "source/b.png", picture().convert("L").point(lambda level: level > 128))
    prepare(funnel, "--size=90")
    (made, _), (mask, _) = pairs(tmp_path)
    assert ((numpy.asarray(made.convert("L")) > 128) == numpy.asarray(mask)).mean() > 0.97


def test_an_orientation_in_xmp_stays_there(funnel, tmp_path):
    xmp = b'<rdf:Description tiff:Orientation="6" dc:creator="someone"/>'
    segment = b"http://ns.adobe.com/xap/1.0/\0" + xmp
    for name, exif in (("a.jpg", b""), ("overruled.jpg", turned(1))):
        data = save(tmp_path / "source" / name, picture(), exif=exif).read_bytes()
        marker = struct.pack(">HH", 0xFFE1, len(segment) + 2)
        (tmp_path / "source" / name).write_bytes(data[:2] + marker + segment + data[2:])
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    save(tmp_path / "source/a.png", picture(), pnginfo=text)
    save(tmp_path / "source/a.webp", picture(), xmp=xmp)
    prepare(funnel, "--size=64")
    for made, original in pairs(tmp_path):
        assert made.getexif().get(ORIENTATION) == original.getexif().get(ORIENTATION)
    assert all(b'tiff:Orientation="6"' in data for data in test_prepare.contents(tmp_path).values())


def test_photos_keep_their_modes_and_each_channel_is_blended(funnel, tmp_path):
    modes = {"png": "L LA RGB RGBA", "tif": "L LA RGB RGBA CMYK", "bmp": "L RGB"}
    modes |= {"jpg": "L RGB CMYK", "webp": "RGB RGBA"}
    for ending, names in modes.items():
        for mode in names.split():
            save(tmp_path / f"source/{mode}.{ending}", photo(mode))
    save(tmp_path / "source/lossless.webp", photo("RGBA"), lossless=True, exact=True)
    assert prepare(funnel, "--size=60", "--quality=100")["masks"] == 0
    for made, original in pairs(tmp_path):
        assert (made.format, made.mode) == (original.format, original.mode)
        is_lossy = original.filename.endswith((".jpg", "RGB.webp", "RGBA.webp"))
        for ours, theirs in zip(made.split(), original.split(), strict=True):
            error = psnr(ours, theirs.resize((80, 60), Image.BILINEAR))
            assert error > (30 if is_lossy else 50), original.filename


@pytest.mark.parametrize("lossless", [False, True])
def test_an_opaque_copy_keeps_its_alpha(funnel, tmp_path, lossless):
    image = picture().convert("RGBA")
    image.putpixel((0, 0), (0, 0, 0, 254))
    save(tmp_path / "source/a.webp", image, lossless=lossless)
    prepare(funnel, "--size=10")
    assert Image.open(tmp_path / "out/a.webp").convert().mode == "RGBA"


def test_deep_photos_are_blended_at_their_depth(funnel, tmp_path):
    levels = numpy.random.default_rng(0).integers(0, 65536, (180, 240))
    save(tmp_path / "source/a.png", Image.fromarray(levels.astype("<u2")))
    save(tmp_path / "source/big.tif", Image.fromarray(levels.astype(">u2")))
    save(tmp_path / "source/float.tif", Image.fromarray(levels.astype("f4")))
    prepare(funnel, "--size=60", "--no-default-masks")
    expected = Image.fromarray(levels.astype("f4")).resize((80, 60), Image.BILINEAR)
    for made, original in pairs(tmp_path):
        assert made.mode == original.mode
        assert numpy.abs(numpy.asarray(made) - numpy.asarray(expected)).max() < 16


def test_a_tiff_keeps_its_pages_and_an_animation_is_counted(funnel, tmp_path):
    pages = [photo("RGB"), photo("L"), photo("RGBA")]
    save(tmp_path / "source/a.tif", pages[0], save_all=True, append_images=pages[1:])
    save(tmp_path / "source/a.png", picture(), save_all=True, append_images=[picture(seed=1)])
    path = save(tmp_path / "source/ycbcr.tif", picture().convert("YCbCr"), compression="jpeg")
    assert prepare(funnel, "--size=60")["simplified"] == 1
    assert psnr(Image.open(tmp_path / "out/ycbcr.tif"), by_pillow(path, 60)) > 40
    made = Image.open(tmp_path / "out/a.tif")
    assert made.n_frames == len(pages)
    for index, page in enumerate(pages):
        made.seek(index)
        assert made.mode == page.mode
        assert psnr(made, page.convert("RGB").resize((80, 60), Image.BILINEAR)) > 50
