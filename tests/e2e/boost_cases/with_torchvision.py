"""torchvision's transforms, and PyTorch's DataLoader."""

import gc
import os
import random
from collections import UserDict
from pathlib import Path
from unittest import mock

import numpy
import torch
from PIL import Image
from recording import attempt
from torch.utils.data import DataLoader, default_collate
from torchvision import datasets, tv_tensors
from torchvision import transforms as v1
from torchvision.transforms import v2
from with_pillow import ODD, load

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def random_reshaping(pick, module):
    def side():
        return pick.choice([1, 3, pick.randint(4, 60), pick.randint(4, 60), pick.randint(60, 220)])

    size = pick.choice([side(), (side(), side())])
    way = v1.InterpolationMode(pick.choice(["bilinear", "bilinear", "bicubic", "nearest"]))
    return pick.choice(
        [
            lambda: module.RandomResizedCrop(size, (pick.random(), 1), interpolation=way),
            lambda: module.Resize(size, way),
            lambda: module.CenterCrop(size),
            lambda: module.RandomCrop(size, pick.choice([None, None, 3]), pick.random() < 0.5),
            lambda: module.RandomHorizontalFlip(0.7),
            lambda: module.RandomVerticalFlip(0.7),
        ]
    )()


def random_transforms(pick):
    module = pick.choice([v1, v2])
    steps = [random_reshaping(pick, module) for _ in range(pick.randint(0, 4))]
    if pick.random() < 0.2:
        other = [
            module.ColorJitter(0.4, 0.4),
            module.Grayscale(3),
            module.Compose(steps[:1] or [module.Pad(2)]),
        ]
        steps.insert(pick.randint(0, len(steps)), pick.choice(other))
    to_bytes = pick.choice([v2.ToImage, v2.PILToTensor])() if module is v2 else v1.PILToTensor()
    to_floats = (
        v2.ToDtype(torch.float32, scale=True)
        if module is v2
        else v1.ConvertImageDtype(torch.float32)
    )
    normalize = module.Normalize(
        [pick.random() for _ in range(pick.choice([1, 3]))], STD, pick.random() < 0.5
    )
    if module is v2 and pick.random() < 0.4:
        resize = pick.choice([v2.Resize, v2.RandomResizedCrop])(pick.randint(20, 220))
        return v2.Compose([to_bytes, *[resize] * pick.randint(0, 1), *steps, to_floats, normalize])
    endings = [
        [to_bytes],
        [to_bytes, to_floats, normalize],
        [to_bytes, module.ConvertImageDtype(torch.float16)],
        [v1.ToTensor(), normalize],
        [v1.ToTensor(), normalize, module.RandomErasing()],
        [v1.ToTensor(), module.RandomHorizontalFlip(), normalize],
        [v1.Lambda(lambda image: image)],
    ]
    return module.Compose(steps + pick.choice(endings))


def case_random_lists_of_transforms():
    first, _, last = os.environ.get("SEEDS", "1-300").partition("-")
    results = {}
    for seed in range(int(first), int(last or first) + 1):
        pick = random.Random(seed)
        torch.manual_seed(seed)
        transform, name = random_transforms(pick), pick.choice(["a.jpg", "a.jpg", *ODD])
        results[f"seed {seed}"] = attempt(transform, load(name)), torch.rand(1).item()
    return results


def training(*later, crop=v1.RandomResizedCrop):
    return v1.Compose(
        [crop(64), v1.RandomHorizontalFlip(), v1.ToTensor(), v1.Normalize(MEAN, STD), *later]
    )


def case_subclass_of_a_crop_0():
    class Corner(v1.RandomResizedCrop):
        @staticmethod
        def get_params(image, scale, ratio):
            return 0, 0, 30, 30

    return training(crop=Corner)(load())


def case_changed_conversions_6():
    class Mirroring(v1.Normalize):
        def forward(self, tensor):
            return super().forward(tensor).flip(-1)

    transform = training()
    results = [transform(load())]
    transform.transforms[-1].mean = [0.1, 0.2, 0.3]
    results.append(transform(load()))
    with mock.patch.object(v1.functional, "normalize", lambda tensor, *_: tensor.flip(0)):
        results.append(transform(load()))
    transform.transforms[-1].register_forward_hook(lambda *given: given[-1].flip(1))
    results.append(transform(load()))
    transform.transforms[-1] = Mirroring(MEAN, STD)
    results.append(transform(load()))
    torch.set_default_dtype(torch.float64)
    results.append(training()(load()))
    torch.set_default_dtype(torch.float32)
    return results


def case_a_first_step_that_drafts_0():
    def draft(image):
        image.draft("RGB", (50, 40))
        return image

    return v1.Compose([draft, v1.ToTensor()])(Image.open("a.jpg"))


def case_tensors_first_1():
    steps = [v2.ToImage(), v2.RandomResizedCrop(64), v2.RandomHorizontalFlip(1)]
    return v2.Compose([*steps, v2.ToDtype(torch.float32, True), v2.Normalize(MEAN, STD)])(load())


def photos(transform=None, kind=datasets.ImageFolder):
    found = kind("photos", transform or training())
    found.samples *= 10
    return found


def case_a_loop_that_keeps_every_batch_240():
    loader = DataLoader(photos(), 3, shuffle=True, num_workers=1, persistent_workers=True)
    return list(loader), list(loader)


def case_a_loop_that_keeps_views_120():
    kept = []
    for number, (images, labels) in enumerate(DataLoader(photos(), 8, True, num_workers=2)):
        views = images[1, :, ::2], images.numpy()[0], images.neg_()[2], labels
        kept.append(views[number % 4])
        if number % 8 == 5:
            images.share_memory_()
    return kept


def case_a_forked_child_keeps_its_batch_120():
    batches = iter(DataLoader(photos(), 4, num_workers=1))
    images, (reading, writing) = next(batches)[0], os.pipe()
    before = images.numpy().copy()
    if not (child := os.fork()):
        os.read(reading, 1)
        os._exit(int((images.numpy() != before).any()))
    del images
    later = [images.clone() for images, _ in batches]
    os.write(writing, b".")
    return os.waitpid(child, 0)[1], later


class Growing(datasets.ImageFolder):
    def __getitem__(self, index):
        item, _ = super().__getitem__(index)
        if index % 2:
            item.resize_(4, *item.shape[1:])
        else:
            item.resize_as_(torch.empty(4, *item.shape[1:]))
        item[3] = 1
        return item


def case_an_item_grows_in_place_24():
    dataset = Growing("photos", v1.Compose([v1.Resize((40, 40)), v1.ToTensor()]))
    return [list(DataLoader(dataset, 3, num_workers=workers)) for workers in (0, 1)]


class Caching(datasets.ImageFolder):
    def __getitem__(self, index):
        cache = vars(self).setdefault("cache", {})
        if index % 8 not in cache:
            cache[index % 8] = super().__getitem__(index % 8)
        return cache[index % 8]


def case_a_dataset_that_keeps_its_items_8():
    return [
        images.add_(1).clone() for images, _ in DataLoader(photos(kind=Caching), 4, num_workers=1)
    ]


def case_items_read_before_the_batch_is_made():
    class Negating(datasets.ImageFolder):
        def __getitem__(self, index):
            return super().__getitem__(index)[0].neg()

    inner, outer, mixed = photos(), photos(), photos()
    outer.target_transform = lambda label: inner[label][0].neg()
    mixed.samples[20:26] = [(name, 0) for name in (*ODD[:-1], "noisy.jpg")]
    subset = torch.utils.data.Subset(mixed, range(40))
    return [
        list(DataLoader(each, 4, sampler=range(40), num_workers=1))
        for each in (photos(kind=Negating), outer, subset)
    ]


def case_other_batches_480():
    def mixing(items):
        images, labels = default_collate(items)
        return {"mixed": images.mul_(0.5).add_(items[0][0]), "view": images[0], "labels": labels}

    def twice(image):
        return (training()(image),) * 2

    loaders = [
        DataLoader(photos(), 8, num_workers=1, collate_fn=mixing),
        DataLoader(photos(twice), 8, num_workers=1),
        DataLoader(photos(training(v1.RandomErasing())), 8, num_workers=1),
        DataLoader(photos(), None, num_workers=1),
    ]
    return [list(loader) for loader in loaders]


class Batch(UserDict):
    pass


def shared_memory_in(folder):
    return Path("/proc/self/maps").read_text().count(folder)


def case_any_batch_keeps_its_views_and_needs_no_more_shared_memory_120():
    whole = torch.arange(100_000)

    def gather(items):
        images = tv_tensors.Image(torch.stack([image for image, _ in items]))
        half = images.as_subclass(torch.Tensor).to(
            torch.bfloat16, memory_format=torch.channels_last
        )
        return Batch(images=images, row=images[0, 0], half=half, part=whole[5:9])

    gc.collect()
    results, before, most = [], shared_memory_in("/dev/shm/torch"), 0
    for number, batch in enumerate(DataLoader(photos(), 8, num_workers=1, collate_fn=gather)):
        batch["images"].neg_()
        if number > 0 and "FUNNEL_BOOST_TALLY" in os.environ:
            most = max(most, shared_memory_in("/dev/shm/torch") - before)
        shapes = {key: (type(part).__name__, part.stride()) for key, part in batch.items()}
        results.append((shapes, batch["row"].clone(), batch["part"].clone()))
    # The one is that of the view of a larger tensor.
    return results, most <= 1


def case_no_workers_120():
    return list(DataLoader(photos(), 16, shuffle=True))


def case_spawned_workers_240():
    return [
        [
            images.clone()
            for images, _ in DataLoader(
                photos(), 8, True, num_workers=1, multiprocessing_context=way
            )
        ]
        for way in ("spawn", "forkserver")
    ]


def case_buffers_go_with_their_workers_120():
    gc.collect()
    for _ in DataLoader(photos(), 8, num_workers=2):
        pass
    del _
    return shared_memory_in("funnel-batch")


def case_scripted_transforms_0():
    steps = torch.jit.script(torch.nn.Sequential(v1.CenterCrop(4), v1.Normalize(MEAN, STD)))
    return steps(torch.rand(3, 9, 9))


def case_tensors_over_one_array_stay_apart_120():
    def gather(items):
        tokens = numpy.arange(6000) + items[0][1]
        return [torch.from_numpy(part) for part in (tokens[:2], tokens[:900], tokens, tokens)]

    batches = list(DataLoader(photos(), 30, num_workers=1, collate_fn=gather))
    for batch in batches:
        batch[-1].fill_(-100)
    return batches


def case_kept_targets_hold_no_memory_of_images():
    def with_mask(label):
        return torch.full((2000,), label)

    found = photos(v1.Compose([v1.Resize((128, 128)), v1.ToTensor()]))
    found.target_transform = with_mask
    kept = [masks for _, masks in DataLoader(found, 4, num_workers=1)]
    gc.collect()
    maps = Path("/proc/self/maps").read_text().splitlines()
    ranges = [line.split()[0].split("-") for line in maps if "funnel-batch" in line]
    held = sum(int(end, 16) - int(start, 16) for start, end in ranges)
    return held <= 2 * sum(masks.nbytes for masks in kept), [masks[:, 0].tolist() for masks in kept]


def case_sizes_changed_between_epochs():
    resize, crop = v2.Resize(64), v2.CenterCrop(48)
    transform = v2.Compose([v2.ToImage(), resize, crop, v2.ToDtype(torch.float32, True)])
    results = []
    for resize.size, crop.size in ((80, (48, 48)), ([80], 56), ([80], [56])):
        results.append(attempt(transform, load()))
    return results
