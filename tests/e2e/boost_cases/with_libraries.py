"""timm, fastai, Hugging Face's libraries and OpenCV."""

import pickle
from pathlib import Path

import cv2
import datasets
import fastai.vision.all as fastai
import numpy
import timm.data
import torch
import transformers
from PIL import Image
from recording import attempt
from with_pillow import BAD, ODD, load

PHOTOS = sorted(map(str, Path("photos").rglob("*.jpg")))
IS_PICKLED = pickle.loads(pickle.dumps(cv2.resize)) is cv2.resize


def case_timm_48():
    def batches(**keys):
        loader = timm.data.create_loader(
            timm.data.create_dataset("", "photos"),
            (3, 64, 64),
            4,
            num_workers=1,
            persistent_workers=False,
            device=torch.device("cpu"),
            **keys,
        )
        return list(loader)

    return [
        batches(is_training=True, use_prefetcher=False, interpolation="random"),
        batches(is_training=True, use_prefetcher=True),
        batches(is_training=True, use_prefetcher=False, auto_augment="rand-m9", re_prob=0.5),
        batches(use_prefetcher=True, interpolation="bicubic"),
    ]


def case_timm_skips_a_bad_file_2():
    photos = timm.data.create_dataset("", "photos", transform=timm.data.create_transform(32))
    photos.reader.samples[0] = ("cut.jpg", 0)
    return photos[0], photos[1]


def case_fastai():
    results = []
    resizes = [fastai.Resize(32, method) for method in ("crop", "squish", "pad")]
    for resize in (*resizes, fastai.RandomResizedCrop(32)):
        loaders = fastai.ImageDataLoaders.from_lists(
            ".", PHOTOS, [0, 1] * 6, seed=1, item_tfms=resize, bs=4, num_workers=0
        )
        model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 32 * 32, 2))
        learner = fastai.Learner(pickle.loads(pickle.dumps(loaders)), model)
        with learner.no_bar():
            test = loaders.test_dl([*PHOTOS, *ODD], num_workers=1)
            results += [list(loaders.train), learner.get_preds(dl=test, with_input=True)[0]]
    return results


def case_fastai_resize_2():
    resize = fastai.Resize(32)
    images = [resize(fastai.PILImage.create("a.jpg"), split_idx=split) for split in (0, 1)]
    return images, attempt(fastai.PILImage.create, "cut.jpg")


def case_image_processors_54():
    table = datasets.Dataset.from_dict({"image": list(ODD)}).cast_column("image", datasets.Image())
    results = []
    for name in ("ViT", "CLIP", "Qwen2VL"):
        for ending in ("", "Pil"):
            processor = getattr(transformers, f"{name}ImageProcessor{ending}")()
            images = [image.convert("RGB") for image in table[:]["image"]]
            results += [processor(images, return_tensors="pt"), processor(load())]
            # The first four are checked, and so give the processor's own result.
            results += [processor(load(), return_tensors="pt") for _ in range(5)][-1:]
    return results


def case_an_image_processor_with_four_channels_1():
    numpy.array(load().resize((9, 9)))
    processor = transformers.ViTImageProcessor(image_mean=[0.5] * 4, image_std=[0.5] * 4)
    image = Image.new("RGBA", (20, 30), "red")
    return processor(image, input_data_format="channels_first", return_tensors="pt")


def case_other_image_processors_0():
    class Own(transformers.ViTImageProcessor):
        def resize(self, image, **keys):
            return image[..., :20, :20]

    usual = transformers.ViTImageProcessor()
    return [
        Own()(load()),
        usual(load(), resample=1),
        usual(load(), do_resize=False),
        transformers.ConvNextImageProcessor()(load()),
        attempt(usual, []),
    ]


def read_small(name):
    image = cv2.imread(name)
    if image is None:
        return "nothing"
    height, width = image.shape[:2]
    image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    image = cv2.resize(image, (width // 3, height // 4), interpolation=cv2.INTER_AREA)
    return image[::-1]


def case_opencv_5():
    image = cv2.imread("a.jpg")
    kept = cv2.resize(image, (50, 40))
    return (
        kept,
        cv2.resize(cv2.imread("a.jpg"), (31, 29)),
        list(map(read_small, (*ODD, *BAD, "no"))),
    )


def case_opencv_with_other_uses_0():
    def drawn():
        image = cv2.imread("a.jpg")
        image[:50] = 0
        image = cv2.resize(image, (50, 40))
        return image[1:]

    def sometimes(shrinks):
        image = cv2.imread("a.jpg")
        if shrinks:
            image = cv2.resize(image, (50, 40))
        return image

    def caught():
        try:
            image = cv2.imread("a.jpg")
            image = cv2.resize(image, (0, 0))
        except cv2.error:
            pass
        return image

    def captured():
        def mean():
            return image.mean()

        image = cv2.imread("a.jpg")
        before = mean()
        image = cv2.resize(image, (50, 40))
        return before

    larger = cv2.resize(cv2.imread("a.jpg"), (300, 300))
    cubic = cv2.resize(cv2.imread("a.jpg"), (30, 30), interpolation=cv2.INTER_CUBIC)
    grey = cv2.resize(cv2.imread("a.jpg", cv2.IMREAD_GRAYSCALE), (30, 30))
    halved = cv2.resize(cv2.imread("a.jpg"), None, fx=0.5, fy=0.5)
    return drawn(), sometimes(False), caught(), captured(), larger, cubic, grey, halved, IS_PICKLED
