"""funnel prepare deletes nothing, and replaces only what it can show that it wrote."""

import json
import os
import random
import shutil
import time
from pathlib import Path

import pytest
import test_prepare
from PIL import Image
from test_prepare import NEEDS_LMDB, contents, every_format, picture, save

pytestmark = test_prepare.pytestmark


class Job:
    def __init__(self, funnel):
        self.funnel, self.source, self.out = funnel, funnel.folder / "src", funnel.folder / "out"
        self.command = ["prepare", self.source, self.out, "--size=24", "--json"]
        for index in range(4):
            save(self.source / f"cat/{index}.bmp", picture(48, 36, index), format="PNG")
        (self.source / "labels.csv").write_text("cat,1\n")

    def run(self, *options):
        self.report = json.loads(self.funnel(*self.command, *options).stdout)
        return {Path(one["path"]).name: one["reason"] for one in self.report["skipped"]}

    def refusal(self, *options):
        return self.funnel(*self.command, *options, status=2).stderr


@pytest.fixture
def job(funnel):
    return Job(funnel)


@every_format
@pytest.mark.parametrize("offline", [["cat/1.bmp"], ["cat", "labels.csv"]])
def test_copies_stay_while_the_targets_of_links_are_offline(job, tmp_path, kind, offline):
    store = job.source.rename(tmp_path / "store")
    for name in contents(store):
        (job.source / name).parent.mkdir(parents=True, exist_ok=True)
        (job.source / name).symlink_to(store / name)
    job.run("--format", kind)
    before = contents(job.out)
    for name in offline:
        (store / name).rename(store / f"{name}.away")
    skipped = job.run("--format", kind)
    assert contents(job.out) == before
    assert len(skipped) == (1 if len(offline) == 1 else 5)
    assert all("its earlier copy is kept" in reason for reason in skipped.values())
    for name in offline:
        (store / f"{name}.away").rename(store / name)
    assert (job.run("--format", kind), job.report["already_written"]) == ({}, 4)


def test_so_they_do_behind_a_link_to_a_folder(job, tmp_path):
    (job.source / "dog").symlink_to(save(tmp_path / "dogs/rex.jpg", picture()).parent)
    (tmp_path / "dogs/rex.txt").write_text("a dog")
    job.run()
    before = contents(job.out)
    shutil.rmtree(tmp_path / "dogs")
    assert job.run().keys() == {"dog", "rex.jpg", "rex.txt"}
    assert contents(job.out) == before


def test_a_copy_outlasts_a_source_that_has_gone_bad(job):
    job.run()
    before = contents(job.out)
    (job.source / "cat/0.bmp").write_text("half a download")
    assert "its earlier copy is kept" in job.run()["0.bmp"]
    assert contents(job.out) == before
    save(job.source / "cat/0.bmp", picture(30, 30), format="PNG")
    assert job.run() == {}
    assert Image.open(job.out / "cat/0.bmp").size == (24, 24)


@pytest.mark.parametrize("name", ["cat/new.png", "notes.txt"])
@pytest.mark.parametrize("theirs", ["file", "empty file", "link", "folder"])
def test_what_the_user_put_there_is_refused_and_kept(job, name, theirs):
    job.run()
    path = job.out / name
    {
        "file": lambda: path.write_text("mine"),
        "empty file": path.touch,
        "link": lambda: path.symlink_to("nowhere"),
        "folder": path.mkdir,
    }[theirs]()
    before = path.lstat()
    save(job.source / name, picture(), format="PNG")
    for _ in range(2):
        assert "prepare did not write" in job.run()[path.name]
        assert (path.lstat().st_ino, path.lstat().st_size) == (before.st_ino, before.st_size)


def test_an_edit_that_keeps_the_size_and_time_is_seen(job):
    job.run()
    copy = job.out / "labels.csv"
    before = copy.stat()
    copy.write_text("cat,7\n")
    os.utime(copy, ns=(before.st_atime_ns, before.st_mtime_ns))
    (job.source / "labels.csv").write_text("cat,22\n")
    assert "was edited" in job.run()["labels.csv"]
    assert copy.read_text() == "cat,7\n"


@every_format
def test_other_files_are_tracked_as_images_are(job, kind):
    job.run("--format", kind)
    (job.source / "labels.csv").write_text("cat,22\n")
    assert job.run("--format", kind) == {}
    assert (job.out / "labels.csv").read_text() == "cat,22\n"
    (job.source / "labels.csv").unlink()
    assert "labels.csv, which has left the source" in job.refusal("--format", kind)
    (job.out / "labels.csv").unlink()
    assert job.run("--format", kind) == {}


@NEEDS_LMDB
def test_a_database_of_the_users_is_not_added_to(job):
    lmdb = pytest.importorskip("lmdb")
    job.run("--format=lmdb")
    (job.out / "data.mdb").unlink()
    with lmdb.open(str(job.out), lock=False) as database, database.begin(write=True) as writing:
        for index in range(9):
            writing.put(b"%d" % index, b"mine")
    before = contents(job.out)
    assert "Move data.mdb away" in job.refusal("--format=lmdb")
    assert contents(job.out) == before


def test_a_destination_of_the_first_release_is_continued(job):
    save(job.source / "masks/0.png", picture(48, 36).convert("P"))
    journal = ""
    for name in sorted(contents(job.source).keys() - {"labels.csv"}):
        source, copy = job.source / name, save(job.out / name, picture(32, 24), format="PNG")
        facts = source.stat().st_size, source.stat().st_mtime_ns, 0, copy.stat().st_size, 0, 1, 0
        journal += " ".join(map(str, facts)) + f" {name}\0"
    shutil.copy2(job.source / "labels.csv", job.out)
    (job.out / ".funnel-prepare.journal").write_text(journal)
    settings = {"version": 1, "source": str(job.source), "format": "files", "size": 24}
    (job.out / ".funnel-prepare.json").write_text(json.dumps(settings | {"quality": 90}))
    later = time.time_ns() + 10**9
    os.utime(job.out / "cat/1.bmp", ns=(later, later))
    before = contents(job.out)

    assert (job.run(), job.report["already_written"]) == ({}, 4)
    assert Image.open(job.out / "masks/0.png").mode == "P"
    for name in ("cat/0.bmp", "cat/1.bmp"):
        save(job.source / name, picture(30, 30), format="PNG")
    (job.source / "labels.csv").write_text("cat,22\n")
    assert job.run().keys() == {"1.bmp"}
    changed = {name for name, data in contents(job.out).items() if data != before[name]}
    assert changed == {"cat/0.bmp", "labels.csv", "masks/0.png"}


class History:
    """Edits both sides at random, and knows which files of the destination are the user's."""

    NAMES = (*(f"cat/{index}.bmp" for index in range(12)), "labels.csv", "cat/a.txt", "cat/b.txt")

    def __init__(self, job, seed):
        self.job, self.dice, self.users = job, random.Random(seed), {}

    def edit_source(self, name):
        path, number = self.job.source / name, self.dice.randrange(10**6)
        path.unlink(missing_ok=True)
        how = self.dice.choice(["new", "new", "new", "broken link", "damaged", "gone"])
        if how == "broken link":
            path.symlink_to("offline")
        elif how == "new" and name.endswith(".bmp"):
            save(path, picture(400, 300, number), format="PNG")
        elif how != "gone":
            path.write_text(f"text {number}")

    def edit_destination(self, name):
        path = self.job.out / name
        path.parent.mkdir(exist_ok=True)
        if self.dice.random() < 0.3:
            path.unlink(missing_ok=True)
            self.users.pop(name, None)
        else:
            # Of the same size, where there is a copy.
            self.users[name] = self.dice.randbytes(path.stat().st_size if path.exists() else 9)
            path.write_bytes(self.users[name])

    def run(self, kill):
        source, before = contents(self.job.source), contents(self.job.out)
        process = self.job.funnel.start(*self.job.command)
        if kill:
            time.sleep(self.dice.uniform(0.005, 0.06))
            process.kill()
        _, complaint = process.communicate(timeout=60)
        after = contents(self.job.out)
        assert contents(self.job.source) == source
        assert after.keys() >= before.keys()
        assert after.items() >= self.users.items()
        for name in after.keys() - self.users.keys():
            if name.endswith(".bmp"):
                Image.open(self.job.out / name).load()
            else:
                assert after[name] in (before.get(name), source.get(name))
        assert kill or process.returncode == 0 or "has left the source" in complaint, complaint
        return process.returncode


@pytest.mark.parametrize("seed", range(6))
def test_no_history_changes_a_users_file_or_loses_a_copy(job, funnel, seed):
    history = History(job, seed)
    job.run()
    for _ in range(14):
        for name in history.dice.sample(History.NAMES, 4):
            history.edit_source(name)
        history.edit_destination(history.dice.choice(History.NAMES))
        if history.run(kill=history.dice.random() < 0.6) == 2:
            for name in contents(job.out):
                if not os.path.lexists(job.source / name):
                    (job.source / name).symlink_to("offline")

    # Nor is any file of prepare's own left outdated for good.
    for name in contents(job.out):
        if name in history.users or not os.path.lexists(job.source / name):
            (job.out / name).unlink()
    job.run()
    funnel("prepare", job.source, "fresh", "--size=24")
    assert contents(job.out).items() >= contents(funnel.folder / "fresh").items()
