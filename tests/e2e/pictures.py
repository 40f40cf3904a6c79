"""Pictures with fine detail, and how closely two of them agree."""

import numpy
from PIL import Image, ImageFilter

MEAN, DEVIATION = numpy.array([0.485, 0.456, 0.406]), numpy.array([0.229, 0.224, 0.225])


def picture(width, height, seed=0):
    """Sharp in brightness and soft in colour, as a photo is."""
    random = numpy.random.default_rng(seed)
    colours = Image.fromarray(random.integers(0, 256, (5, 7, 3), numpy.uint8))
    grain = Image.fromarray(random.integers(0, 256, (height, width), numpy.uint8)).convert("RGB")
    colours = colours.resize((width, height), Image.BICUBIC)
    return Image.blend(colours, grain.filter(ImageFilter.BoxBlur(0.5)), 0.4)


def pixels_of(tensor):
    """Of a normalised [3, height, width]."""
    return (tensor.transpose(1, 2, 0) * DEVIATION + MEAN) * 255


def decibels(pixels, image):
    squares = (pixels - numpy.asarray(image, float)) ** 2
    return 10 * numpy.log10(255**2 / max(squares.mean(), 1e-9))
