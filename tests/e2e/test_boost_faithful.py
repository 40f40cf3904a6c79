"""A boosted job sees what the plain one sees. The cases are in boost_cases/."""

import json
import os
import pickle
import re
import subprocess
import sys

import numpy
import pytest
from conftest import BUILD, PYTORCH, ROOT, needs_pytorch
from pictures import picture
from PIL import Image

CASES = ROOT / "tests/e2e/boost_cases"
# One level of a pixel, once it is normalised.
LEVEL = 1 / 255 / 0.224


def names_in(*modules):
    text = "".join((CASES / f"{module}.py").read_text() for module in modules)
    return re.findall(r"^def (case_\w+)", text, re.MULTILINE)


def make_files(folder):
    photo, exif = picture(200, 150), Image.Exif()
    exif[0x112] = 6
    photo.save(folder / "a.jpg", quality=90)
    photo.save(folder / "progressive.jpg", progressive=True)
    photo.save(folder / "turned.jpg", exif=exif)
    photo.save(folder / "other.png")
    photo.convert("L").save(folder / "grey.jpg")
    photo.convert("CMYK").save(folder / "cmyk.jpg")
    picture(8, 8).save(folder / "tiny.jpg")
    good = (folder / "a.jpg").read_bytes()
    middle, table = len(good) // 2, good.index(b"\xff\xc4") + 5
    (folder / "cut.jpg").write_bytes(good[:middle])
    (folder / "noisy.jpg").write_bytes(good[:middle] + b"\xfe" * 40 + good[middle + 40 :])
    (folder / "marker.jpg").write_bytes(good[:middle] + b"\xff\xd8" + good[middle:])
    (folder / "table.jpg").write_bytes(good[:table] + b"\x09" + good[table + 1 :])
    (folder / "page.jpg").write_text("<html>")
    for number in range(12):
        (folder / f"photos/{number % 3}").mkdir(parents=True, exist_ok=True)
        photo = picture(120 + 9 * number, 170 - 5 * number, number)
        photo.save(folder / f"photos/{number % 3}/{number}.jpg", subsampling=number % 3)


def both_ways(folder, python, *modules):
    make_files(folder)
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    env |= {"SEEDS": env.get("FUNNEL_TEST_SEEDS", "1-300"), "NO_ALBUMENTATIONS_UPDATE": "1"}
    results = []
    for under in ([], [BUILD / "bin/funnel", "boost", "-o", "boost.json", "--"]):
        command = [*under, python, "-B", CASES / "recording.py", "seen.pickle", *modules]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        results.append(pickle.loads((folder / "seen.pickle").read_bytes()))
    return *results, json.loads((folder / "boost.json").read_text())


@pytest.fixture(scope="module")
def with_pillow(tmp_path_factory):
    return both_ways(tmp_path_factory.mktemp("pillow"), sys.executable, "with_pillow")


@pytest.fixture(scope="module")
def with_libraries(tmp_path_factory):
    modules = "with_pillow", "with_torchvision", "with_libraries"
    return both_ways(tmp_path_factory.mktemp("libraries"), PYTORCH, *modules)


def assert_same(ours, theirs, may_round, place=""):
    if isinstance(theirs, list):
        assert len(ours) == len(theirs), (place, ours, theirs)
        place += f" {theirs[0]}" if theirs and str(theirs[0])[:5] == "seed " else ""
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, may_round, place)
    elif isinstance(theirs, tuple):
        assert ours[:2] == theirs[:2], place
        ours, theirs = (
            numpy.frombuffer(each[2], each[0]).reshape(each[1]) for each in (ours, theirs)
        )
        levels = numpy.abs(ours.astype(float) - theirs) / (LEVEL if theirs.dtype.kind == "f" else 1)
        worst, squares = float(levels.max()), float((levels**2).mean())
        # Later transforms may magnify one level. The second bound is 50 dB.
        is_picture = may_round and theirs.ndim > 1
        assert (worst <= 1.01 or squares < 255**2 / 1e5) if is_picture else worst == 0, (
            place,
            worst,
            squares,
        )
    else:
        assert ours == theirs, place


def check(results, name):
    plain, boosted, _ = results
    seen, counts = boosted[name]
    assert_same(seen, plain[name][0], counts["fast"] > 0)
    # Or the checker would have hidden a fault.
    assert not counts["mismatch"]
    if (fast := name.rpartition("_")[2]).isdigit():
        assert counts["fast"] == int(fast)


@pytest.mark.parametrize("name", names_in("with_pillow"))
def test_the_systems_pillow(with_pillow, name):
    check(with_pillow, name)


@needs_pytorch
@pytest.mark.parametrize("name", names_in("with_pillow", "with_torchvision", "with_libraries"))
def test_libraries(with_libraries, name):
    check(with_libraries, name)


@needs_pytorch
def test_the_report_names_the_transforms_and_the_reasons(with_libraries):
    _, boosted, report = with_libraries
    entries = {entry["what"]: entry for entry in report["boosted"]}
    assert entries["decode and RandomResizedCrop"]["items"] > 1000
    assert entries["decode and Corner"]["reasons"] == {"the transform is a subclass": 1}
    assert entries["decode and ViTImageProcessor"]["reasons"]["the file is PNG, not JPEG"] == 1
    assert entries["cv2.imread and cv2.resize"]["reasons"]["the resize does not shrink"] == 1
    assert boosted["case_fastai"][1]["fast"] > 60
    assert boosted["case_a_loop_that_keeps_views_120"][1]["handed_over"] == 13
