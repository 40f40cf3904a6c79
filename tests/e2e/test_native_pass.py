"""funnel_transform.native, against Pillow and OpenCV."""

import io
import os
import random
import subprocess
import sys

import numpy
import pytest
from conftest import BUILD, PYTORCH, needs_pytorch
from pictures import decibels, fine_patterns, picture
from PIL import Image

FOLDER = BUILD / "lib/funnel/python"
sys.path.append(str(FOLDER))
from funnel_transform.native import Geometry, decode, header_of, resize  # noqa: E402

FIRST, _, LAST = os.environ.get("FUNNEL_TEST_SEEDS", "1-60").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}


def jpeg_of(image, **keys):
    file = io.BytesIO()
    image.save(file, "JPEG", **keys)
    return file.getvalue()


def by_pillow(content):
    return numpy.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def part_of(pixels, box):
    left, top, width, height = box
    return pixels[top : top + height, left : left + width]


def whole_to(width, height, size, filter_name="bilinear"):
    return Geometry((0, 0, width, height), size, (0, 0, *size), filter_name)


def decoded(content, geometry, **keys):
    out = numpy.zeros((geometry.window[3], geometry.window[2], 3), numpy.uint8)
    assert decode(content, geometry, out, **keys)
    return out


def random_box(chance, width, height):
    left, top = (chance.randrange(side) * chance.randrange(2) for side in (width, height))
    return left, top, chance.randint(1, width - left), chance.randint(1, height - top)


def test_any_geometry_gives_pillows_pixels():
    patterns = [picture(160, 160), *fine_patterns(160)]
    for seed in SEEDS:
        chance = random.Random(seed)
        width, height = chance.randint(5, 160), chance.randint(1, 160)
        image = chance.choice(patterns).crop((0, 0, width, height))
        keys = {"progressive": chance.random() < 0.5, "subsampling": chance.randrange(3)}
        content = jpeg_of(image.convert(chance.choice(["RGB", "RGB", "L"])), quality=90, **keys)
        assert header_of(content)[:2] == (width, height), seed
        box, size = (
            random_box(chance, width, height),
            (chance.randint(1, 90), chance.randint(1, 90)),
        )
        crop = part_of(by_pillow(content), box)
        assert (decoded(content, Geometry(box, box[2:], (0, 0, *box[2:]))) == crop).all(), seed

        name, flips = chance.choice(list(FILTERS)), chance.choices([False, True], k=2)
        geometry = Geometry(box, size, random_box(chance, *size), name, *flips)
        resized = numpy.asarray(Image.fromarray(crop).resize(size, FILTERS[name]))
        across, down = (-1 if flip else 1 for flip in flips)
        made = decoded(content, geometry)
        assert (made == part_of(resized, geometry.window)[::down, ::across]).all(), seed
        from_pixels = numpy.zeros_like(made)
        resize(by_pillow(content), geometry, from_pixels)
        assert (from_pixels == made).all(), seed


@pytest.mark.parametrize("name", FILTERS)
def test_stripes_and_small_text_are_faithful_and_do_not_alias_when_scaled(name):
    for index, pattern in enumerate(fine_patterns(400)):
        content = jpeg_of(pattern, quality=90)
        for side in (31, 50, 64, 100, 131, 175):
            expected = Image.fromarray(by_pillow(content)).resize((side, side), FILTERS[name])
            geometry = whole_to(400, 400, (side, side), name)
            assert (decoded(content, geometry) == expected).all(), (index, side)
            assert decibels(decoded(content, geometry, scaled=True), expected) >= 34, (index, side)


def test_every_layout_holds_the_same_pixels():
    content, geometry = jpeg_of(picture(90, 70)), whole_to(90, 70, (45, 20))
    table = numpy.random.default_rng(0).random((3, 256), numpy.float32)
    for bgr in (False, True):
        levels = decoded(content, geometry)[..., :: -1 if bgr else 1]
        for keys, expected in (({}, levels), ({"table": table}, table[[0, 1, 2], levels])):
            planes = numpy.zeros((3, 20, 45), expected.dtype)
            packed = numpy.zeros((20, 45, 3), expected.dtype)
            padded = numpy.zeros((21, 46, 4), expected.dtype)
            for out in (planes, packed, padded[:20, :45, :3]):
                assert decode(content, geometry, out, bgr=bgr, **keys)
            for made in (planes.transpose(1, 2, 0), packed, padded[:20, :45, :3]):
                assert (made == expected).all()
            assert not (padded[20].any() or padded[:, 45].any() or padded[..., 3].any())


def test_a_header_means_that_pillow_raises_nothing():
    chance, taken = random.Random(1), 0
    for progressive in (False, True):
        content = jpeg_of(picture(40, 30), progressive=progressive, optimize=True)
        assert header_of(content) == (40, 30, 3, progressive)
        assert header_of(content[:-1]) is None
        for _ in range(400):
            damaged = bytearray(content)
            # Pillow reads the first 20 bytes as it opens the file.
            damaged[chance.randrange(20, len(content))] = chance.randrange(256)
            if header := header_of(bytes(damaged)):
                expected, size = by_pillow(damaged), header[:2]
                out = numpy.zeros_like(expected)
                if decode(bytes(damaged), whole_to(*size, size), out):
                    taken += 1
                    assert (out == expected).all()
    assert 100 < taken < 700
    assert header_of(jpeg_of(picture(40, 30).convert("CMYK"))) is None


def test_bad_arguments_are_refused():
    content, geometry = jpeg_of(picture(40, 30)), whole_to(40, 30, (8, 6))
    out = numpy.zeros((6, 8, 3), numpy.uint8)
    assert not decode(content, geometry._replace(box=(1, 0, 40, 30)), out)
    for words, call in {
        "not within 8 x 6": lambda: decode(content, geometry._replace(window=(1, 0, 8, 6)), out),
        "not within 8 x 5": lambda: resize(out[1:], geometry, out),
        "shape": lambda: decode(content, geometry, out[1:]),
        "float32": lambda: decode(content, geometry, out.astype(numpy.float32)),
        "writable": lambda: decode(content, geometry, numpy.broadcast_to(out, out.shape)),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()


@needs_pytorch
def test_opencvs_filters_are_within_a_level_of_its_own():
    code = f"""if True:
        import random, cv2, numpy
        from funnel_transform.native import Geometry, resize
        for seed in {SEEDS}:
            chance = random.Random(seed)
            size = chance.randint(8, 60), chance.randint(8, 60)
            times = chance.randint(2, 4)
            width, height = (side * times if seed % 3 else chance.randint(1, 150) for side in size)
            rgb = numpy.random.default_rng(seed).integers(0, 256, (height, width, 3), numpy.uint8)
            for name, flag in (("cv2_linear", cv2.INTER_LINEAR), ("cv2_area", cv2.INTER_AREA)):
                expected = cv2.resize(rgb, size, interpolation=flag).astype(int)
                out = numpy.zeros(expected.shape, numpy.uint8)
                resize(rgb, Geometry((0, 0, width, height), size, (0, 0, *size), name), out)
                errors = abs(out - expected)
                assert errors.max() <= 1 and errors.mean() < 0.3, (seed, name)
    """
    env = os.environ | {"PYTHONPATH": str(FOLDER)}
    done = subprocess.run([PYTORCH, "-B", "-c", code], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
