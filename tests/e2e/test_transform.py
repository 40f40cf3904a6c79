"""DecodeRandomCrop and DecodeCenterCrop, against torchvision's transforms on Pillow's pixels."""

import json
import os
import subprocess
import textwrap

from conftest import BUILD, PYTORCH, ROOT, needs_pytorch
from pictures import picture

FOLDER = BUILD / "lib/funnel/python"

PRELUDE = """\
import io, json, pickle, numpy, torch
from pathlib import Path
from PIL import Image
from pictures import DEVIATION, MEAN, decibels, picture, pixels_of
from funnel_transform import DecodeCenterCrop, DecodeRandomCrop
from torchvision import datasets, transforms as T
"""


def answer(folder, code):
    """The JSON that the code prints."""
    (folder / "job.py").write_text(PRELUDE + textwrap.dedent(code))
    env = os.environ | {"PYTHONPATH": f"{FOLDER}:{ROOT / 'tests/e2e'}"}
    done = subprocess.run([PYTORCH, "-B", "job.py"], cwd=folder, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def test_the_library_needs_and_exports_nothing_that_could_clash():
    def read(*command):
        return subprocess.check_output(
            [*command, FOLDER / "decode_crop.so"], text=True
        ).splitlines()

    needed = {line.split()[1] for line in read("objdump", "-p") if "NEEDED" in line}
    assert {name for name in needed if not name.startswith("ld-")} <= {
        "libc.so.6",
        "libm.so.6",
        "libgcc_s.so.1",
    }
    assert {line.split()[2][:7] for line in read("nm", "-D", "--defined-only")} == {"funnel_"}


@needs_pytorch
def test_one_seed_gives_torchvisions_crops_and_pixels(tmp_path):
    large, small = picture(1500, 1000), picture(333, 251)
    large.save(tmp_path / "large.jpg", quality=90)
    for name, keys in {
        "420.jpg": {"quality": 96},
        "422.jpg": {"subsampling": 1, "optimize": True},
        "444.jpg": {"subsampling": 0},
        "progressive.jpg": {"progressive": True},
        "png.jpg": {"format": "PNG"},
    }.items():
        small.save(tmp_path / name, **keys)
    small.convert("L").save(tmp_path / "grey.jpg")
    small.convert("CMYK").save(tmp_path / "cmyk.jpg")
    picture(1, 1).save(tmp_path / "dot.jpg")
    picture(900, 3).save(tmp_path / "line.jpg")
    code = """
        cubic = T.InterpolationMode.BICUBIC
        pairs = [
            (DecodeRandomCrop((96, 128), (0.02, 1), flip=0.5, mean=MEAN, std=DEVIATION),
             T.Compose([T.RandomResizedCrop((96, 128), (0.02, 1)), T.RandomHorizontalFlip()])),
            (DecodeCenterCrop(61, (40, 56), interpolation=cubic, mean=MEAN, std=DEVIATION),
             T.Compose([T.Resize(61, cubic), T.CenterCrop((40, 56))])),
            (DecodeCenterCrop((50, 67), 48, mean=MEAN, std=DEVIATION),
             T.Compose([T.Resize((50, 67)), T.CenterCrop(48)])),
        ]
        worst = {}
        for path in Path().glob("*.jpg"):
            image, figures = Image.open(path).convert("RGB"), []
            for (ours, theirs), times in zip(pairs, (4, 1, 1)):
                torch.manual_seed(5)
                made = [ours(file) for file in [path, str(path), path.read_bytes()] * times]
                torch.manual_seed(5)
                figures += [decibels(pixels_of(each), theirs(image)) for each in made]
            worst[path.name] = min(figures)
        large, floats = pairs[1][0].image("large.jpg"), pairs[1][0]("large.jpg")
        last = T.Compose([T.ToTensor(), T.Normalize(MEAN, DEVIATION)])
        scaled = DecodeCenterCrop(61, (40, 56), interpolation=cubic, scaled=True)("large.jpg")
        exact = bool((last(large).numpy() == floats).all())
        print(json.dumps([worst, exact, decibels(scaled, large)]))
    """
    worst, normalises_exactly, scaled = answer(tmp_path, code)
    assert len(worst) == 10
    assert min(worst.values()) >= 50, worst
    assert normalises_exactly
    assert 34 <= scaled < 70


@needs_pytorch
def test_workers_and_threads_give_the_same_pixels_for_the_same_seed(tmp_path):
    (tmp_path / "photos/all").mkdir(parents=True)
    for index in range(4):
        picture(200, 150).save(tmp_path / f"photos/all/{index}.jpg")
    code = """
        from concurrent.futures import ThreadPoolExecutor
        def epoch(context, seed):
            torch.manual_seed(seed)
            dataset = datasets.ImageFolder("photos", loader=DecodeRandomCrop(32))
            dataset[0]
            keys = {"num_workers": 2, "multiprocessing_context": context}
            loader = torch.utils.data.DataLoader(dataset, 2, **keys)
            return [int(image.sum()) for images, _ in loader for image in images]
        if __name__ == "__main__":
            whole = DecodeRandomCrop(64, (1, 1), (4 / 3, 4 / 3))
            with ThreadPoolExecutor(4) as pool:
                sums = {int(each.sum()) for each in pool.map(whole, ["photos/all/0.jpg"] * 400)}
            print(json.dumps([epoch("fork", 1), epoch("spawn", 1), epoch("fork", 2), len(sums)]))
    """
    forked, spawned, other_seed, kinds = answer(tmp_path, code)
    assert forked == spawned != other_seed
    assert (len(set(forked)), kinds) == (4, 1)


@needs_pytorch
def test_memory_is_reused_only_once_nothing_refers_to_it(tmp_path):
    picture(200, 150).save(tmp_path / "a.jpg")
    code = """
        load = DecodeRandomCrop(32)
        kept = [load("a.jpg")[3:, ::2].T, torch.from_numpy(load("a.jpg"))[1]]
        kept.append(memoryview(load("a.jpg")))
        before = [each.tolist() for each in kept]
        places = {load("a.jpg").ctypes.data for _ in range(20)}
        import funnel_transform, tracemalloc
        tracemalloc.start()
        funnel_transform.empty((funnel_transform.MOST_SPARE_BYTES + 1,), "uint8")
        held = tracemalloc.get_traced_memory()[0] // 10**6
        print(json.dumps([[each.tolist() for each in kept] == before, len(places), held]))
    """
    assert answer(tmp_path, code) == [True, 1, 0]


@needs_pytorch
def test_advice_reaches_a_dataset_that_opens_its_own_files(tmp_path):
    picture(200, 150).save(tmp_path / "a.jpg")
    code = """
        from funnel_probe.fixes import _explicit, native_decode
        from torchvision.transforms import v2
        STEPS = v2.Compose([v2.RandomResizedCrop((32, 48), ratio=(1, 2)), v2.PILToTensor()])
        class Own:
            def __getitem__(self, blur):
                with Image.open("a.jpg") as opened:
                    image = opened.convert("RGB")
                torch.manual_seed(1)
                return STEPS(image.reduce(2) if blur else image).permute(1, 2, 0).numpy()
        before = Own()[False], Own()[True]
        with native_decode.applied({}, Own()):
            crop = STEPS.transforms[0](Image.open("a.jpg").convert("RGB"))
            assert "_funnel_recipe" in vars(crop)
            print(json.dumps([_explicit.replacement_for(_explicit.first_steps(STEPS))[0],
                              decibels(Own()[False], before[0]), decibels(Own()[True], before[1])]))
    """
    arguments, taken, left_to_pillow = answer(tmp_path, code)
    assert arguments == "DecodeRandomCrop((32, 48), ratio=(1, 2))"
    assert taken > 50 and left_to_pillow > 100


@needs_pytorch
def test_bad_input_is_named(tmp_path):
    picture(200, 150).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:-900])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "page.jpg").write_text("<html>")
    code = """
        def fault(call, *arguments, **keys):
            try:
                call(*arguments, **keys)
            except (OSError, ValueError) as error:
                return str(error)
        files = ["cut.jpg", "empty.jpg", "page.jpg", "absent.jpg", b"abc"]
        keys = [{"size": 0}, {"scale": (1, 0)}, {"flip": True}, {"mean": MEAN}]
        print(json.dumps([fault(DecodeRandomCrop(8), file) for file in files]
                         + [fault(DecodeRandomCrop, **{"size": 8} | each) for each in keys]
                         + [fault(DecodeCenterCrop, 8, 9),
                            fault(DecodeCenterCrop, 8, 8, interpolation="nearest")]))
    """
    words = ["cut.jpg: image file is truncated", "empty.jpg", "page.jpg", "absent.jpg", "3 bytes"]
    for message, word in zip(
        answer(tmp_path, code),
        [*words, "size", "scale", "flip", "std", "does not fit", "nearest"],
        strict=True,
    ):
        assert word in message
