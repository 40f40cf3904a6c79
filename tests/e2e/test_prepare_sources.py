"""funnel prepare on lists, globs, shards and an LMDB."""

import csv
import io
import json
import tarfile

import pytest
import test_prepare
from PIL import Image
from test_prepare import NEEDS_LMDB, PACKS, contents, picture, save, stored

pytestmark = test_prepare.pytestmark


def prepare(funnel, source, *options):
    return json.loads(funnel("prepare", source, "out", "--size=20", "--json", *options).stdout)


def labels_in(folder):
    with (folder / "prepared.csv").open() as file:
        return {row["path"]: int(row["label"]) for row in csv.DictReader(file)}


def encoded(image, kind):
    file = io.BytesIO()
    image.save(file, kind)
    return file.getvalue()


def write_shard(path, members):
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))


def test_a_competitions_list_keeps_its_layout_and_labels(funnel, tmp_path):
    for name in ("a1", "=b2"):
        save(tmp_path / f"train_images/{name}.jpg", picture())
    (tmp_path / "train.csv").write_text("id,grade\na1,4\n=b2,2\na1,4\n")
    assert "disk_read.root=" in funnel("prepare", "train.csv", "out", "--size=20", status=2).stderr
    options = ["--set=disk_read.root=train_images", "--set=disk_read.extension=jpg"]
    assert prepare(funnel, "train.csv", *options)["written"] == 3
    expected = {"./train_images/a1.jpg": 4, "./train_images/=b2.jpg": 2}
    assert labels_in(tmp_path / "out") == expected | {"./train_images/a1~2.jpg": 4}
    assert (tmp_path / "out/train.csv").read_text() == (tmp_path / "train.csv").read_text()
    assert prepare(funnel, "train.csv", *options)["already_written"] == 3
    listed = funnel.sweep([{"stage": "disk_read"}], "--data", "out/prepared.csv")["dataset"]
    assert (listed["items"], listed["skipped"]) == (3, [])


@pytest.mark.parametrize("source", ["lists/all.txt", "photos/*/*.jpg"])
def test_files_from_elsewhere_stay_inside_the_destination(funnel, tmp_path, source):
    first = save(tmp_path / "photos/a/1.jpg", picture())
    save(tmp_path / "photos/b/2.jpg", picture())
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/all.txt").write_text(f"{first}\n../photos/b/2.jpg\n")
    before = contents(tmp_path / "photos")
    prepare(funnel, source)
    assert contents(tmp_path / "out").keys() == {"a/1.jpg", "b/2.jpg", "prepared.csv"}
    assert contents(tmp_path / "photos") == before


@pytest.fixture
def shards(tmp_path):
    """Each counts its samples from zero."""
    for shard in range(2):
        members = {"0.jpg": encoded(picture(seed=shard), "JPEG"), "0.cls": b"%d" % (shard + 5)}
        members |= {"0.seg.png": encoded(picture().convert("P"), "PNG"), "0.txt": b"a %d" % shard}
        write_shard(tmp_path / f"shards/{shard}.tar", members)


def test_the_members_of_a_sample_stay_together_from_shard_to_shard(funnel, shards, tmp_path):
    report = prepare(funnel, "shards/{0..1}.tar", "--format=tar", "--shard-size=1")
    assert (report["written"], report["masks"], report["other_files"]) == (2, 2, 0)
    captions = {}
    for path in (tmp_path / "out").glob("*.tar"):
        with tarfile.open(path) as tar:
            (key,) = {name.split(".")[0] for name in tar.getnames()}
            sample = {one.name[len(key) :]: tar.extractfile(one).read() for one in tar}
        photo, mask = (Image.open(io.BytesIO(sample[end])) for end in (".jpg", ".seg.png"))
        assert (photo.size, mask.size, mask.mode) == ((26, 20), (26, 20), "P")
        captions[sample[".cls"]] = sample[".txt"]
    assert captions == {b"5": b"a 0", b"6": b"a 1"}


def test_shards_are_unpacked_with_their_side_files(funnel, shards, tmp_path):
    prepare(funnel, "shards", "--set=disk_read.include=*.jpg")
    assert labels_in(tmp_path / "out") == {"./0.jpg": 5, "./0~2.jpg": 6}
    assert (tmp_path / "out/0~2.txt").read_text() == "a 1"
    assert not list((tmp_path / "out").glob("*.png"))


def test_no_members_name_leads_out_of_the_destination(funnel, tmp_path):
    image = encoded(picture(), "JPEG")
    write_shard(tmp_path / "a.tar", {"../up.jpg": image, f"{tmp_path}/absolute.jpg": image})
    assert prepare(funnel, "a.tar")["written"] == 2
    assert {path.name for path in tmp_path.iterdir()} == {"a.tar", "out"}


@NEEDS_LMDB
@pytest.mark.parametrize("kind", PACKS)
def test_an_lmdb_keeps_its_labels(funnel, tmp_path, kind):
    for name in ("cat/a.jpg", "dog/b.png", "dog/c.png"):
        save(tmp_path / "source" / name, picture())
    funnel("prepare", "source", "database", "--format=lmdb")
    prepare(funnel, "database", "--format", kind)
    samples = stored(tmp_path / "out", kind)
    assert sorted(label for _, _, label in samples) == [0, 1, 1]
    assert {Image.open(io.BytesIO(data)).size for _, data, _ in samples} == {(26, 20)}
    assert prepare(funnel, "database", "--format", kind)["already_written"] == 3
