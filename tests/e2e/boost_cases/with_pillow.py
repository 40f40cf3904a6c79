"""What jobs do with Pillow's images. The number after a case is how many must run fast."""

import copy
import io
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy
from PIL import Image, ImageDraw, ImageFile, ImageOps, JpegImagePlugin
from recording import attempt

ODD = ("grey.jpg", "progressive.jpg", "cmyk.jpg", "turned.jpg", "other.png", "a.jpg")
BAD = ("cut.jpg", "marker.jpg", "table.jpg", "page.jpg")


def load(name="a.jpg"):
    with Path(name).open("rb") as file:
        return Image.open(file).convert("RGB")


def small(image):
    return image.crop((9, 7, 130, 101)).resize((40, 30), Image.BILINEAR)


def case_crops_and_flips_in_any_order_4():
    across, down = Image.FLIP_LEFT_RIGHT, Image.FLIP_TOP_BOTTOM
    return [
        small(load()),
        small(load().transpose(across)).transpose(down).crop((1, 2, 30, 21)),
        load().resize((77, 201)).transpose(across).crop((3.4, 4.6, 50, 60)).transpose(across),
        load().transpose(down).crop((5, 6, 70, 80)).copy(),
    ]


def case_other_resizes_and_crops_0():
    return [
        load().resize((40, 30), Image.LANCZOS),
        load().resize((40, 30), box=(1, 1, 99, 99)),
        load().resize((20, 15), reducing_gap=2),
        load().crop((-5, -5, 50, 50)),
        load().transpose(Image.ROTATE_90).resize((9, 9)),
        attempt(load().resize, (0, 5)),
        attempt(load().resize, (5.5, 5)),
        attempt(load().crop, (9, 9, 1, 1)),
        attempt(load().transpose, 77),
        load().convert("L").resize((9, 9)),
    ]


def case_odd_files_3():
    return [small(ImageOps.exif_transpose(load(name))) for name in ODD]


def case_damaged_pixels():
    return small(load("noisy.jpg"))


def case_bad_files_fail_where_they_did_0():
    def read(name):
        with Image.open(name) as image:
            image.load()

    results = [attempt(action, name) for name in BAD for action in (load, read)]
    with mock.patch.object(ImageFile, "LOAD_TRUNCATED_IMAGES", True):
        return results, small(load("cut.jpg"))


def case_pixels_touched_in_between_0():
    drawn, read, loaded = load(), load(), Image.open("a.jpg")
    ImageDraw.Draw(drawn).line((0, 0, 99, 99), "red", 9)
    loaded.load()[20, 20] = (255, 0, 255)
    return small(drawn), numpy.array(read), small(read), small(loaded)


def case_a_change_reaches_no_copy():
    first = load()
    second, part = first.copy(), small(first)
    first.paste("blue", (0, 0, 90, 90))
    return first, second, part, small(second), small(first)


def case_draft_and_thumbnail_0():
    drafted, thumbnail = Image.open("a.jpg"), Image.open("a.jpg")
    drafted.draft("RGB", (50, 40))
    thumbnail.thumbnail((30, 30))
    return drafted.convert("RGB").resize((20, 20)), thumbnail


def case_closed_and_changed_files_2():
    with Path("a.jpg").open("rb") as file:
        late = Image.open(file)
    shutil.copy("a.jpg", "changes.jpg")
    before, shut = load("changes.jpg"), load()
    Path("changes.jpg").write_bytes(b"gone")
    part = small(shut)
    shut.close()
    content = io.BytesIO(Path("a.jpg").read_bytes())
    swapped = Image.open(content)
    content.seek(0)
    content.write(Path("grey.jpg").read_bytes())
    swapped = attempt(lambda: small(swapped.convert("RGB")))
    return attempt(late.convert, "RGB"), small(before), attempt(small, shut), part, swapped


def case_no_descriptor_stays_open():
    before = len(list(Path("/proc/self/fd").iterdir()))
    images = [Image.open("a.jpg") for _ in range(5)]
    for image in images:
        image.load()
    return (
        len(list(Path("/proc/self/fd").iterdir())) - before,
        images[0].fp,
        images[0].tile,
        images[0],
    )


def case_bomb_limits():
    image = load()
    with mock.patch.object(Image, "MAX_IMAGE_PIXELS", 8000):
        return attempt(load), small(image), attempt(image.crop, (0, 0, 150, 150))


def case_copies_and_pickles_3():
    unread = Image.open("a.jpg")
    unread.load()
    copies = copy.copy(small(load())), copy.deepcopy(small(load())), load() == load()
    return copies, pickle.loads(pickle.dumps([small(load()), load(), unread]))


def case_patched_reader_0():
    def darken(image):
        image.im.paste((0, 0, 0), (0, 0, 60, 60))

    with mock.patch.object(JpegImagePlugin.JpegImageFile, "load_end", darken):
        return small(load())


def case_threads_41():
    shared = small(load())
    with ThreadPoolExecutor(4) as pool:
        arrays = list(pool.map(lambda _: numpy.array(small(load())), range(40)))
    return arrays, shared


def case_many_crops_of_one_1():
    image = load()
    return [image.crop((left, 0, left + 50, 70)).resize((20, 20)) for left in range(0, 150, 30)]


def case_a_thumbnail_that_is_used_again_is_made_once_1():
    kept = load().resize((40, 30))
    crops = [numpy.array(kept.crop((left, 0, 30, 30))) for left in range(3)]
    return "_funnel_recipe" in vars(kept), crops


def case_kept_thumbnails_let_their_files_go():
    kept = [load("tiny.jpg").resize((4, 4)) for _ in range(2100)]
    return "_funnel_recipe" in vars(kept[0]), kept[0], kept[-1]


def case_kept_images_are_decoded_before_a_fork_0():
    kept = load()
    if not os.fork():
        os._exit("_funnel_recipe" in vars(kept))
    return os.wait()[1], kept


def case_kept_patches_do_not_keep_their_photos_decoded():
    Image.new("RGB", (2000, 2000)).save("large.jpg")
    patches = [
        [image.crop((0, top, 8, top + 8)) for top in (0, 8, 16)]
        for image in map(load, ["large.jpg"] * 24)
    ]
    seen = [numpy.array(patch) for some in patches for patch in some[:2]]
    return "_funnel_recipe" in vars(patches[0][2]), seen
