"""Coordinates in pixels are scaled with their images, or the dataset is refused."""

import itertools
import json
import tarfile
from xml.etree import ElementTree

import numpy
import pytest
import test_prepare
from PIL import Image
from test_prepare import contents, every_format, picture, save
from test_prepare_modes import turned
from test_prepare_sources import encoded, write_shard

pytestmark = test_prepare.pytestmark


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


def prepare(funnel, *options, source="source"):
    return json.loads(funnel("prepare", source, "out", "--size=90", "--json", *options).stdout)


def refusal(funnel, *options, source="source"):
    said = funnel("prepare", source, "out", "--size=90", *options, status=2).stderr
    assert not (funnel.folder / "out").exists()
    return " ".join(said.split())


def coco(*images, **fields):
    """Each image is (name, width, height), and gets one annotation."""
    shapes = {"bbox": [40, 20, 80, 60], "area": 4800} | fields
    return {
        "info": {"year": 2017},
        "images": [
            {"id": number, "file_name": name, "width": width, "height": height}
            for number, (name, width, height) in enumerate(images)
        ],
        "annotations": [{"id": 9 + one, "image_id": one} | shapes for one in range(len(images))],
        "categories": [{"id": 1, "name": "ñu", "skeleton": [[16, 14]]}],
    }


def boxes_in(path):
    scaled = json.loads(path.read_text())
    names = {image["id"]: image["file_name"] for image in scaled["images"]}
    assert len(names) == len(scaled["annotations"])
    return {names[one["image_id"]]: one["bbox"] for one in scaled["annotations"]}


def voc(size=(240, 180), box=(40, 20, 120, 80), more=""):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*box)
    return (
        "<annotation>\r\n <!-- kept --><filename>stale.jpg</filename>"
        "<size><width>{}</width><height>{}</height><depth>3</depth></size>".format(*size)
        + f"<object><name>a &amp; b</name><bndbox>{corners}</bndbox>{more}</object></annotation>"
    )


HALVED = voc((120, 90), (20, 10, 60, 40))


@every_format
@pytest.mark.parametrize("order", [list, reversed])
def test_coco_is_scaled_by_each_images_own_factor(funnel, tmp_path, kind, order):
    images = [("a.jpg", 240, 180), ("b.jpg", 360, 720), ("small.jpg", 120, 80)]
    for name, *size in images:
        save(tmp_path / "source/val" / name, picture(*size))
    shapes = {"segmentation": [[40, 20, 120, 20, 120, 80]], "keypoints": [44, 28, 2, 0, 0, 0]}
    original = coco(*images, **shapes, segments_info=[{"id": 77, "bbox": [4, 4, 8, 8], "area": 64}])
    write(tmp_path / "source/annotations/val.JSON", json.dumps(dict(order(original.items()))))
    assert prepare(funnel, "--format", kind)["annotations"] == 1
    expected = coco(("a.jpg", 120, 90), ("b.jpg", 90, 180), images[2])
    for one, factor in zip(expected["annotations"], (1 / 2, 1 / 4, 1), strict=True):
        one["bbox"] = [side * factor for side in (40, 20, 80, 60)]
        one["area"] = 4800 * factor**2
        one["segmentation"] = [[side * factor for side in shapes["segmentation"][0]]]
        one["keypoints"] = [44 * factor, 28 * factor, 2, 0, 0, 0]
        box = [side * factor for side in (4, 4, 8, 8)]
        one["segments_info"] = [{"id": 77, "bbox": box, "area": 64 * factor**2}]
    assert json.loads((tmp_path / "out/annotations/val.JSON").read_text()) == expected


def runs_of(mask):
    lengths = [len(list(run)) for _, run in itertools.groupby([0, *mask.T.flat])]
    return [lengths[0] - 1, *lengths[1:]]


def test_run_length_masks_are_resized_as_masks_in_files_are(funnel, tmp_path):
    mask = numpy.zeros((180, 240), numpy.uint8)
    mask[:120, :8] = mask[100:110, 30:36] = 1
    save(tmp_path / "source/a.png", Image.fromarray(mask))
    original = coco(*[("a.png", 240, 180)] * 2)
    # The texts are pycocotools', for this mask and for every second row and column of it.
    texts = "0h3l10000000000000ln3bLbTL000000000\\hS1", "0l1n000000`P1YNWQO000Zm8"
    for one, counts in zip(original["annotations"], (runs_of(mask), texts[0]), strict=True):
        one["segmentation"] = {"size": [180, 240], "counts": counts}
    write(tmp_path / "source/a.json", json.dumps(original))
    prepare(funnel)
    small = numpy.asarray(Image.open(tmp_path / "out/a.png"))
    assert numpy.array_equal(small, mask[1::2, 1::2])
    scaled = json.loads((tmp_path / "out/a.json").read_text())["annotations"]
    for one, counts in zip(scaled, (runs_of(small), texts[1]), strict=True):
        assert one["segmentation"] == {"size": [90, 120], "counts": counts}
        assert one["area"] == small.sum()


def test_coco_lists_the_images_that_are_there_after_each_run(funnel, tmp_path):
    names = ["a.jpg", "b.jpg", "bad.jpg", "c.jpg"]
    for name in names:
        save(tmp_path / "source" / name, picture())
    write(tmp_path / "source/bad.jpg", "no image")
    original = coco(*[(name, 240, 180) for name in names]) | {"notes": "long" * 2**20}
    write(tmp_path / "source/all.json", json.dumps(original))
    half = [20, 10, 40, 30]
    prepare(funnel, "--limit=2")
    assert boxes_in(tmp_path / "out/all.json") == {"b.jpg": half, "c.jpg": half}
    for _ in range(2):
        prepare(funnel)
        assert boxes_in(tmp_path / "out/all.json") == {"a.jpg": half, "b.jpg": half, "c.jpg": half}
    save(tmp_path / "source/a.jpg", picture(480, 360))
    (tmp_path / "source/b.jpg").unlink()
    (tmp_path / "source/b.jpg").symlink_to("offline")
    save(tmp_path / "out/c.jpg", picture(120, 90, seed=1))
    prepare(funnel)
    expected = {"a.jpg": [10, 5, 20, 15], "b.jpg": half, "c.jpg": half}
    assert boxes_in(tmp_path / "out/all.json") == expected


@pytest.mark.parametrize("source", ["coco/val", "coco/images/val"])
def test_annotations_beside_the_source_are_written_into_the_destination(funnel, tmp_path, source):
    save(tmp_path / source / "a.jpg", picture())
    write(tmp_path / "coco/annotations/val.json", json.dumps(coco(("a.jpg", 240, 180))))
    write(tmp_path / "coco/annotations/train.json", json.dumps(coco(("z.jpg", 240, 180))))
    write(tmp_path / "coco/Annotations/a.xml", voc())
    write(tmp_path / "coco/Annotations/z.xml", voc())
    before = contents(tmp_path / "coco")
    for _ in range(2):
        assert prepare(funnel, source=source)["annotations"] == 2
    made = contents(tmp_path / "out")
    assert made.keys() == {"a.jpg", "annotations/val.json", "Annotations/a.xml"}
    assert boxes_in(tmp_path / "out/annotations/val.json") == {"a.jpg": [20, 10, 40, 30]}
    assert made["Annotations/a.xml"] == HALVED.encode()
    assert contents(tmp_path / "coco") == before


def test_they_do_not_become_a_class_folder(funnel, tmp_path):
    save(tmp_path / "dogs/Images/pug/a.jpg", picture())
    write(tmp_path / "dogs/Annotation/pug/a", voc())
    assert f"Give {tmp_path}/dogs/ as the source" in refusal(funnel, source="dogs/Images")
    prepare(funnel, source="dogs")
    assert contents(tmp_path / "out")["Annotation/pug/a"] == HALVED.encode()


def test_names_lead_to_the_right_images(funnel, tmp_path):
    first = save(tmp_path / "source/train/1.jpg", picture())
    save(tmp_path / "source/val/1.jpg", picture(480, 360))
    files = {"train/_coco.json": "1.jpg", "ann/instances_val.json": "1.jpg"}
    files |= {"windows.json": "C:\\data\\val\\1.JPG", "absolute.json": str(first)}
    for file, name in files.items():
        write(tmp_path / "source" / file, json.dumps(coco((name, 0, 0))).encode("utf-16"))
    write(tmp_path / "source/sized.json", json.dumps(coco(("1.jpg", 480, 360), image_id=0.0)))
    write(tmp_path / "source/other.json", json.dumps(coco(("2.jpg", 480, 360))))
    assert [one["id"] for one in prepare(funnel)["warnings"]] == ["annotations_without_images"]
    lefts = [boxes_in(tmp_path / "out" / file).popitem()[1][0] for file in [*files, "sized.json"]]
    assert lefts == [20, 10, 10, 20, 10]
    assert boxes_in(tmp_path / "out/absolute.json").keys() == {str(tmp_path / "out/train/1.jpg")}


def test_a_size_that_is_stated_upright_stays_upright(funnel, tmp_path):
    save(tmp_path / "source/a.jpg", picture(251, 180), exif=turned(6))
    write(tmp_path / "source/a.xml", voc((180, 251), (2, 2, 180, 251)))
    prepare(funnel)
    assert contents(tmp_path / "out")["a.xml"] == voc((90, 125), (1, 1, 90, 125)).encode()


PART = "<part><bndbox><xmin>{}</xmin><ymin>{}</ymin></bndbox></part><point><x>{}</x></point>"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (voc(), HALVED),
        (voc((0, 0)), HALVED),
        (
            voc(more=PART.format(8, 6.5, 30)),
            HALVED.replace("</o", PART.format(4, "3.250", 15) + "</o"),
        ),
        (voc(box=(1, 179, 2, 180)), voc((120, 90), (1, 89, 2, 90))),
        (voc(box=(0.1, 0.2, 0.5, 0.9)), voc((120, 90), (0.1, 0.2, 0.5, 0.9))),
        ("\ufeff" + voc(), "\ufeff" + HALVED),
    ],
    ids=["plain", "no size", "parts", "tiny", "normalised", "BOM"],
)
def test_voc_changes_in_its_numbers_alone(funnel, tmp_path, before, after):
    save(tmp_path / "source/JPEGImages/a.jpg", picture())
    write(tmp_path / "source/Annotations/a.xml", before)
    write(tmp_path / "source/JPEGImages/bad.jpg", "no image")
    write(tmp_path / "source/Annotations/bad.xml", before)
    prepare(funnel)
    assert contents(tmp_path / "out/Annotations") == {"a.xml": after.encode()}


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-2"])
def test_voc_in_another_encoding_keeps_its_names(funnel, tmp_path, encoding):
    save(tmp_path / "source/a.jpg", picture())
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + voc().replace("a &amp; b", "żółw")
    write(tmp_path / "source/a.xml", text.encode(encoding))
    prepare(funnel)
    made = ElementTree.parse(tmp_path / "out/a.xml")
    assert (made.findtext(".//name"), made.findtext(".//xmax")) == ("żółw", "60")


@pytest.mark.parametrize("kind", ["files", "tar"])
def test_a_samples_annotation_follows_its_image(funnel, tmp_path, kind):
    for shard, size in enumerate([(240, 180), (480, 360)]):
        members = {"0.jpg": encoded(picture(*size), "JPEG"), "0.xml": voc(size).encode()}
        write_shard(tmp_path / f"source/{shard}.tar", members)
    prepare(funnel, "--format", kind)
    made = contents(tmp_path / "out")
    if kind == "tar":
        with tarfile.open(tmp_path / "out/shard-000000.tar") as tar:
            made = {member.name: tar.extractfile(member).read() for member in tar}
    assert made["0.xml"] == HALVED.encode()
    assert made["0~2.xml"] == voc((120, 90), (10, 5, 30, 20)).encode()


def damaged(**fields):
    return json.dumps(coco(("a.jpg", 240, 180), **fields))


IN_PIXELS = {
    "table.csv": "file,class,xmin,ymin,xmax,ymax\na.jpg,cat,40,20,120,80\n",
    "excel.CSV": "\ufeffBoxes\r\n\r\nFile;X Min;Y Min\r\na.jpg;40,5;20,5\r\n",
    "wheat.csv": 'image_id,width,height,bbox\na,240,180,"[40.0, 20.0, 80.0, 60.0]"\n',
    "sides.tsv": "id\tx\ty\tw\th\na\t40\t20\t80\t60\n",
    "ships.csv": "ImageId,EncodedPixels\na.jpg,264 17 444 33\n",
    "faces.txt": "1\nimage_id lefteye_x lefteye_y\na.jpg  69  109\n",
    "bare.csv": "a.jpg,40,20,120,80,cat\n",
    "label_2/a.txt": "Car 0.00 0 -1.58 87.01 73.33 114.12 100.12 1.65 1.67 3.64 -0.65 1.71\n",
    "wider.txt": "a.jpg\n1\n49 30 122 149 0 0 0 0 0 0\n",
    "labelme/a.json": '{"shapes": [{"points": [[40, 20], [120, 80]]}], "imagePath": "a.jpg"}',
    "via.json": '{"a.jpg1": {"regions": [{"shape_attributes": {"cx": 40, "cy": 20}}]}}',
    "createml.json": '[{"image": "a.jpg", "annotations": [{"at": {"x": 40, "width": 20}}]}]',
    "results.json": '[{"image_id": 1, "score": NaN, "bbox": [40, 20, 80, 60]}]',
    "metadata.jsonl": '{"objects": {"bbox": []}}\n{"objects": {"bbox": [[40, 20, 80, 60]]}}\n',
    "cvat.xml": '<annotations><image name="a.jpg"><box xtl="40" ytl="20"/></image></annotations>',
    "labelme/a.xml": "<annotation><polygon><pt><x>40</x><y>20</y></pt></polygon></annotation>",
    "masks/a_mask.gif": "GIF89a",
    "joints.mat": "MATLAB",
    "cut.xml": voc()[:-20],
    "a.xml": voc(more='<keypoint x="40" y="20"/>'),
    "cut.json": damaged()[:-30],
    "runs.json": damaged(segmentation={"size": [180, 240], "counts": [5, 5]}),
    "infinite.json": damaged(bbox=[float("inf"), 20, 80, 60]),
    "remark.json": "// exported\n" + damaged(),
    "odd.json": damaged(keypoints=[40, 20]),
    "more.json": damaged(landmarks=[40, 20]),
    "strangers.json": json.dumps(coco(("z.jpg", 240, 180))),
}


@pytest.mark.parametrize("name", IN_PIXELS)
def test_what_cannot_be_scaled_is_refused_with_a_way_through(funnel, tmp_path, name):
    save(tmp_path / "source/a.jpg", picture())
    write(tmp_path / "source" / name, IN_PIXELS[name])
    assert f"add --unscaled {name}" in refusal(funnel)
    prepare(funnel, "--unscaled", name)
    funnel("prepare", "source", "packed", "--format=tar")
    for folder in ("out", "packed"):
        assert contents(tmp_path / folder)[name] == IN_PIXELS[name].encode()


def test_so_is_a_table_beside_the_source_if_it_names_its_images(funnel, tmp_path):
    save(tmp_path / "source/a.jpg", picture())
    write(tmp_path / "table.csv", IN_PIXELS["table.csv"])
    assert "table.csv has annotations in pixels" in refusal(funnel)
    write(tmp_path / "table.csv", IN_PIXELS["table.csv"].replace("a.jpg", "z.jpg"))
    assert prepare(funnel)["written"] == 1


def test_a_lists_own_boxes_are_refused(funnel, tmp_path):
    save(tmp_path / "photos/a.jpg", picture())
    write(tmp_path / "lists/all.csv", IN_PIXELS["table.csv"].replace("a.jpg", "../photos/a.jpg"))
    assert "all.csv has annotations in pixels" in refusal(funnel, source="lists/all.csv")


def test_what_has_no_pixels_is_copied(funnel, tmp_path):
    save(tmp_path / "source/a.jpg", picture())
    files = {
        "labels/a.txt": "17 0.5 0.5 0.2 0.2 0.4 0.4 2 0.3 0.3 2\n",
        "a.txt": "A box of 12 pencils, and 3 points to make\nin 2019, 2020\n",
        "open.csv": "ImageID,XMin,XMax,YMin,YMax\na,0.1,0.5,0.2,0.9\n",
        "comma.csv": "ImageID;XMin;YMin\na;0,15;0,25\n",
        "sizes.csv": "file,label,width,height,age,points\na.jpg,17,240,180,45,98\n",
        "a.json": '{"width": 240, "height": 180, "points": 90, "box": "red", "at": {"x": 52}}',
        "shares.json": '{"boxes": [[17, 0.5, 0.5, 0.2, 0.2]]}',
        "captions.json": '{"images": [{"filename": "a.jpg", "sentids": [10, 11]}]}',
        "feed.xml": "<feed><points>90</points></feed>",
        "train_labels.npy": "NUMPY",
        "LICENSE": "<free>",
    }
    for name, text in files.items():
        write(tmp_path / "source" / name, text)
    assert prepare(funnel)["other_files"] == len(files)
    assert contents(tmp_path / "out").items() > {(k, v.encode()) for k, v in files.items()}
