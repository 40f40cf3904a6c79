"""Datasets as they are downloaded: the parameters that settle them, and other formats."""

import json
import re
import shlex
import tarfile

import pytest
from test_prepare import picture, save

READ = {"stage": "disk_read"}
DECODE = {"stage": "decode"}


def flat(text):
    return " ".join(text.split())


def warnings_of(result):
    return {one["id"]: one["message"] for one in result["points"][0]["warnings"]}


def refusal(funnel, data, **settings):
    return flat(funnel("run", funnel.config([READ | settings]), "--data", data, status=2).stderr)


@pytest.fixture
def competition(tmp_path):
    for index in range(5):
        save(tmp_path / f"train_images/{index}.jpg", picture(32, 24, index))
    rows = "".join(f"{index % 2},{index},{index + 10}\n" for index in range(5))
    (tmp_path / "train.csv").write_text("fold,id,grade\n" + rows)


def test_a_list_of_ids_is_read_once_its_refusals_are_followed(funnel, competition):
    assert "disk_read.root=" in refusal(funnel, "train.csv")
    assert "disk_read.extension=" in refusal(funnel, "train.csv", root="train_images")
    entry = READ | {"root": "train_images", "extension": ".jpg"}
    doubt = warnings_of(funnel.sweep([entry], "--data=train.csv"))["several_image_columns"]
    assert "path_column" in doubt


@pytest.mark.parametrize(("paths", "labels"), [("id", "Grade"), ("2", "3")])
def test_columns_are_named_by_heading_or_number(funnel, competition, python, paths, labels):
    entry = READ | {"root": "train_images", "extension": "jpg"}
    entry |= {"path_column": paths, "label_column": labels}
    model = python("def f(batch, labels):\n    for one in labels: note(int(one))", role="model")
    result = funnel.sweep([entry, DECODE, {"stage": "resize"}, model], "--data=train.csv")
    assert (result["dataset"]["items"], result["dataset"]["skipped"]) == (5, [])
    assert not {"several_image_columns", "missing_files"} & warnings_of(result).keys()
    assert python.notes() == [10, 11, 12, 13, 14]


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        ("train.csv", {"path_column": "name"}, 'no column "name"'),
        ("train.csv", {"label_column": "4"}, "first line is: fold,id,grade"),
        ("train.csv", {"root": "test_images"}, "is not a folder"),
        ("train_images", {"extension": "jpg"}, "is not a list file"),
        ("train_images", {"include": "*.png"}, 'matches "include", which is *.png'),
    ],
)
def test_a_wrong_parameter_is_named(funnel, competition, data, settings, message):
    assert message in refusal(funnel, data, **settings)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        ["JPEGImages/{}.jpg", "SegmentationClass/{}.png", "SegmentationObject/{}.png"],
        ["{}.jpg", "{}.seg.png"],
        ["train/{}.png", "train/{}_mask.png"],
        ["images/{}.png", "a (1)/masks/{}.png", "masks/{}.png"],
    ],
)
def test_masks_get_a_warning_with_the_include_that_leaves_them_out(funnel, layout, packed):
    data = folder = funnel.folder / "data"
    for name in layout:
        for index in range(3):
            save(folder / name.format(index), picture(32, 24))
    (folder / "notes.txt").write_text("no image")
    if packed:
        with tarfile.open(data := funnel.folder / "data.tar", "w") as tar:
            tar.add(folder, ".")
    warning = warnings_of(funnel.sweep([READ], "--data", data))["masks_as_images"]
    option = shlex.split(re.search(r"--set .*'", warning)[0])
    result = funnel.sweep([READ], "--data", data, *option)
    assert result["dataset"]["items"] == 3
    assert "masks_as_images" not in warnings_of(result)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.parquet", "Parquet"),
        ("a.arrow", "Arrow"),
        ("a.tfrecord-00000-of-00002", "TFRecord"),
        ("a.h5", "HDF5"),
        ("a.npy", "NumPy"),
        ("a.zip", "Unpack it"),
        ("a.HEIC", "HEIC"),
        ("a.flac", "audio"),
        ("a.mp4", "video"),
    ],
)
def test_another_format_is_named_and_can_still_be_read_as_bytes(funnel, name, words):
    (funnel.folder / "data").mkdir()
    (funnel.folder / "data" / name).write_bytes(bytes(99))
    for target in ("data", f"data/{name}", "data/a.*"):
        assert words in flat(funnel("run", target, status=2).stderr)
    assert funnel.sweep([READ | {"include": "a.*"}], "--data=data")["dataset"]["items"] == 1


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("train.json", '{"images": [{"file_name": "a.jpg"}], "annotations": []}', "COCO"),
        ("data.yaml", "path: .\ntrain: images/train\nnames:\n  0: cat\n", "YOLO"),
    ],
)
def test_a_datasets_description_is_not_taken_for_a_config(funnel, name, text, words):
    (funnel.folder / name).write_text(text)
    for arguments in ([name], ["--data", name]):
        complaint = flat(funnel("run", *arguments, status=2).stderr)
        assert words in complaint and "Give the folder" in complaint


def test_progressive_jpegs_are_named_and_converting_them_is_tried(funnel, tmp_path):
    for kind in ("baseline", "progressive"):
        for index in range(4):
            image = picture(400, 300, index)
            save(tmp_path / f"{kind}/{index}.jpg", image, progressive=kind == "progressive")
        result = funnel.sweep([READ, DECODE], "--data", kind)
        assert ("progressive_jpegs" in warnings_of(result)) == (kind == "progressive")
        funnel.output.rename(tmp_path / f"{kind}.json")
    compared = funnel("compare", "a=baseline.json", "b=progressive.json", "--json").stdout
    assert "progressive_jpegs" in {one["id"] for one in json.loads(compared)["warnings"]}

    (tmp_path / "train.csv").write_text("id,label\n0,7\n1,7\n2,8\n3,8\n")
    entry = READ | {"root": "progressive", "extension": ".jpg"}
    config = funnel.config([entry, DECODE], measure={"max_seconds": 0.05})
    funnel("advise", config, "--data=train.csv", "-o", funnel.output)
    fix = next(fix for fix in funnel.result()["advice"] if fix["id"] == "baseline_jpeg")
    assert fix["measured_speedup"] > 0 and not fix["changes"]
    funnel(*shlex.split(fix["code"])[1:])
    converted = funnel.sweep([READ, DECODE], *shlex.split(fix["config"]))
    assert converted["dataset"]["items"] == 4
    assert "progressive_jpegs" not in warnings_of(converted)
