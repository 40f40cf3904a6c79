"""Pictures with fine detail, and how closely two of them agree."""

import numpy
from PIL import Image, ImageDraw, ImageFilter

MEAN, DEVIATION = numpy.array([0.485, 0.456, 0.406]), numpy.array([0.229, 0.224, 0.225])


def picture(width, height, seed=0):
    """Sharp in brightness and soft in colour, as a photo is."""
    random = numpy.random.default_rng(seed)
    colours = Image.fromarray(random.integers(0, 256, (5, 7, 3), numpy.uint8))
    grain = Image.fromarray(random.integers(0, 256, (height, width), numpy.uint8)).convert("RGB")
    colours = colours.resize((width, height), Image.BICUBIC)
    return Image.blend(colours, grain.filter(ImageFilter.BoxBlur(0.5)), 0.4)


def stripes(side, width=2, colours=((0, 0, 0), (255, 255, 255))):
    row = numpy.array(colours, numpy.uint8)[numpy.arange(side) // width % 2]
    return Image.fromarray(numpy.tile(row, (side, 1, 1)))


def small_text(side, ink="black", paper="white"):
    page = Image.new("RGB", (side, side), paper)
    for top in range(0, side, 12):
        ImageDraw.Draw(page).text((-top % 7, top), "Nine quick wizards vex the jury. " * 6, ink)
    return page


def fine_patterns(side):
    """What a reduced scale would spoil."""
    return [
        stripes(side),
        stripes(side, 3).transpose(Image.Transpose.TRANSPOSE),
        stripes(side, 1, ((255, 0, 0), (0, 0, 255))),
        small_text(side),
        small_text(side, "red", "blue"),
    ]


def pixels_of(tensor):
    """Of a normalised [3, height, width]."""
    return (tensor.transpose(1, 2, 0) * DEVIATION + MEAN) * 255


def decibels(pixels, image):
    squares = (pixels - numpy.asarray(image, float)) ** 2
    return 10 * numpy.log10(255**2 / max(squares.mean(), 1e-9))
