"""A rerun trusts no output that it has not checked, whichever release wrote it."""

import json
import os
import tarfile
import zlib

import pytest
import test_prepare
from PIL import Image, ImageOps
from test_prepare import NEEDS_LMDB, PACKS, contents, picture, save, stored
from test_prepare_annotations import HALVED, voc
from test_prepare_modes import turned
from test_prepare_safety import Job

pytestmark = test_prepare.pytestmark
TAR = ["--format=tar", "--shard-size=2"]


@pytest.fixture
def job(funnel):
    return Job(funnel)


def flip(path, offset):
    before, data = path.stat(), bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def as_of_the_second_release(out):
    """Its journal had fewer fields, and it kept checksums of files alone."""
    journal, settings = out / ".funnel-prepare.journal", out / ".funnel-prepare.json"
    records = journal.read_text().split("\0")[:-1]
    journal.write_text("".join(record.split(" ", 4)[4] + "\0" for record in records))
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"version": 1}))
    (out / ".funnel-prepare.checksums").write_text(
        "".join(
            f"\0{len(data)} 0 {zlib.crc32(data)} {len(name)} {name}\0"
            for name, data in contents(out).items()
            if not name.endswith((".tar", ".mdb"))
        )
    )


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("length", [0, 512, 1000, -1024, -1])
def test_a_shard_that_is_cut_short_is_written_again(job, length, is_old):
    job.run(*TAR)
    before = contents(job.out)
    if is_old:
        as_of_the_second_release(job.out)
    rest = before["shard-000000.tar"][:length]
    (job.out / "shard-000000.tar").write_bytes(rest)
    job.run(*TAR)
    assert (job.report["written"], job.report["already_written"]) == (4, 2)
    assert [one["id"] for one in job.report["warnings"]] == ["shard_cut_short"]
    assert contents(job.out) == before
    assert [path.read_bytes() for path in job.out.glob(".*.cut-1")] == [rest]


@pytest.mark.parametrize("damage", ["bit", "old header", "old image", "old sample", "journal"])
def test_a_shard_that_has_changed_otherwise_is_refused(job, damage):
    job.run(*TAR)
    shard, journal = job.out / "shard-000001.tar", job.out / ".funnel-prepare.journal"
    if damage.startswith("old"):
        as_of_the_second_release(job.out)
    if damage == "journal":
        journal.write_bytes(journal.read_bytes()[:-5])
    elif damage == "old sample":
        with tarfile.open(shard) as tar:
            start = tar.getmembers()[2].offset
        shard.write_bytes(shard.read_bytes()[start:])
    else:
        flip(shard, {"bit": 700, "old image": 513, "old header": 3}[damage])
    before = contents(job.out)
    assert shard.name in job.refusal(*TAR)
    assert contents(job.out) == before
    shard.unlink()
    job.run(*TAR)
    assert job.report["written"] == len(stored(job.out, "tar")) == 4


@NEEDS_LMDB
@pytest.mark.parametrize("damage", ["bit", 100, 8192, -4096, "journal"])
def test_a_damaged_database_is_refused(job, damage):
    job.run("--format=lmdb")
    path, journal = job.out / "data.mdb", job.out / ".funnel-prepare.journal"
    if damage == "journal":
        journal.write_bytes(journal.read_bytes()[:-5])
    elif damage == "bit":
        path.write_bytes(path.read_bytes().replace(b"IDAT", b"IDAU"))
    else:
        path.write_bytes(path.read_bytes()[:damage])
    before = contents(job.out)
    assert "Move data.mdb away" in " ".join(job.refusal("--format=lmdb").split())
    assert contents(job.out) == before
    path.unlink()
    job.run("--format=lmdb")
    assert job.report["written"] == len(stored(job.out, "lmdb")) == 4


def test_a_cut_image_is_written_again_and_other_changes_are_not_counted(job):
    job.run()
    before = contents(job.out)
    os.truncate(job.out / "cat/0.bmp", 100)
    flip(job.out / "cat/1.bmp", 100)
    flip(job.out / "labels.csv", 1)
    for _ in range(2):
        assert job.run().keys() == {"1.bmp", "labels.csv"}
        assert (job.report["written"], job.report["other_files"]) == (3, 0)
    changed = {name for name, data in contents(job.out).items() if data != before[name]}
    assert changed == {"cat/1.bmp", "labels.csv"}


def test_files_of_the_second_release_are_brought_up_to_date(funnel, tmp_path):
    source, out = tmp_path / "source", tmp_path / "out"
    save(source / "plain.jpg", picture())
    save(source / "plain.png", picture())
    unlike = [
        save(source / "turned.jpg", picture(), exif=turned(6)),
        save(source / "small.jpg", picture(40, 30), exif=turned(3)),
        save(source / "inks.jpg", picture().convert("CMYK")),
        save(
            source / "alpha.webp", Image.merge("RGBA", [*picture().split(), picture().split()[0]])
        ),
        save(source / "truth.png", picture().convert("L").point(lambda level: level // 64)),
    ]
    (source / "plain.xml").write_text(voc())
    funnel("prepare", source, out, "--size=90")
    expected = contents(out)
    assert expected["plain.xml"] == HALVED.encode()
    for path in unlike:
        upright = ImageOps.exif_transpose(Image.open(out / path.name))
        upright.convert("RGB").save(out / path.name, exif=b"")
    (out / "plain.xml").write_text(voc())
    as_of_the_second_release(out)
    for already_written in (2, 7):
        report = json.loads(funnel("prepare", source, out, "--size=90", "--json").stdout)
        assert (report["already_written"], report["skipped"]) == (already_written, [])
        assert contents(out) == expected


@pytest.mark.parametrize("kind", PACKS)
@pytest.mark.parametrize("orientation", [1, 6])
def test_its_packs_are_added_to_only_if_they_would_be_the_same(job, kind, orientation):
    save(job.source / "cat/a.jpg", picture(), exif=turned(orientation))
    job.run("--format", kind)
    as_of_the_second_release(job.out)
    save(job.source / "cat/new.jpg", picture())
    if orientation == 1:
        assert (job.run("--format", kind), job.report["already_written"]) == ({}, 5)
        assert len(stored(job.out, kind)) == 6
    else:
        before = contents(job.out)
        assert "cat/a.jpg, which an earlier version" in job.refusal("--format", kind)
        assert contents(job.out) == before
