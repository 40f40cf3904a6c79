"""funnel prepare: pixels are checked against Pillow, and shards and LMDBs by other readers."""

import contextlib
import io
import json
import os
import re
import resource
import shutil
import signal
import tarfile
import time
from pathlib import Path

import numpy
import pytest
from conftest import BUILD, ROOT
from pictures import fine_patterns
from PIL import Image, JpegImagePlugin
from test_schemas import parsed

FORMATS = Path(os.environ.get("FUNNEL_TEST_DATA", ROOT.parent / "shared/data")) / "formats"
LEFT_OUT = (BUILD / "plugins-left-out.txt").read_text()
pytestmark = pytest.mark.skipif("funnel prepare:" in LEFT_OUT, reason="built without prepare")
NEEDS_LMDB = pytest.mark.skipif("--format lmdb" in LEFT_OUT, reason="built without LMDB")
PACKS = ["tar", pytest.param("lmdb", marks=NEEDS_LMDB)]
every_format = pytest.mark.parametrize("kind", ["files", *PACKS])


def picture(width=240, height=180, seed=0):
    """Smooth, and unlike itself when turned or mirrored."""
    cells = numpy.random.default_rng(seed).integers(0, 256, (3, 4, 3), dtype=numpy.uint8)
    return Image.fromarray(cells).resize((width, height), Image.BICUBIC)


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def psnr(first, second):
    assert first.size == second.size
    one, other = (numpy.asarray(as_rgb(image), float) for image in (first, second))
    return 10 * numpy.log10(255**2 / max(((one - other) ** 2).mean(), 1e-9))


def as_rgb(image):
    if image.mode.startswith("I"):
        image = Image.fromarray((numpy.asarray(image) >> 8).astype(numpy.uint8))
    return image.convert("RGB")


def by_pillow(path, side, method=Image.BILINEAR):
    image = Image.open(path)
    shorter = min(image.size)
    size = [length * min(side, shorter) // shorter for length in image.size]
    return as_rgb(image).resize(size, method)


def contents(folder):
    """The visible files."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def read_shards(folder):
    """(key, image, label) in order, grouped as WebDataset does."""
    samples = []
    for shard in sorted(folder.glob("*.tar")):
        assert shard.read_bytes().endswith(bytes(1024))
        with tarfile.open(shard) as tar:
            members = tar.getmembers()
            for image, label in zip(members[::2], members[1::2], strict=True):
                key, suffix = re.fullmatch(r"((?:.*/)?[^./]+)\.([^/]*)", image.name).groups()
                assert (suffix, label.name) == ("jpg", key + ".cls")
                data, number = (tar.extractfile(one).read() for one in (image, label))
                samples.append((key, data, int(number)))
    return samples


def protobuf_fields(message):
    stream, fields = io.BytesIO(message), {}

    def varint():
        byte = stream.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * varint()

    while stream.tell() < len(message):
        number, wire_type = divmod(varint(), 8)
        fields[number] = stream.read(varint()) if wire_type == 2 else varint()
    return fields


def read_lmdb(folder):
    lmdb = pytest.importorskip("lmdb")
    samples = []
    with lmdb.open(str(folder), readonly=True, lock=False) as database, database.begin() as reading:
        for key, value in reading.cursor():
            datum = protobuf_fields(value)
            assert datum[7] == 1
            samples.append((os.fsdecode(key), datum[4], (datum[5] + 2**63) % 2**64 - 2**63))
    return samples


def stored(folder, kind):
    """Each image's (name, content, label), after decoding all of them."""
    if kind == "files":
        samples = [(name, data, None) for name, data in sorted(contents(folder).items())]
    elif kind == "tar":
        samples = read_shards(folder)
    else:
        found = read_lmdb(folder) if (folder / "data.mdb").exists() else []
        samples = [(key[9:], data, label) for key, data, label in found]
    for _, data, _ in samples:
        Image.open(io.BytesIO(data)).load()
    assert len({name for name, _, _ in samples}) == len(samples)
    return samples


@pytest.fixture
def source(tmp_path):
    for index in range(12):
        folder = tmp_path / "source" / ("cat", "dog", "eel")[index // 4]
        save(folder / f"{index:02}.jpg", picture(seed=index))
    return tmp_path / "source"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def prepare(funnel):
    def run(*options):
        return parsed("prepare", funnel("prepare", "source", "out", "--json", *options).stdout)

    return run


def test_files_keep_names_and_labels_and_are_counted(funnel, prepare, source, out):
    (source / "labels.csv").write_text("cat/00.jpg,1\n")
    (source / "cat/00.txt").write_text("a cat")
    small = save(source / "dog/deep/small.jpg", picture(60, 40))
    before = contents(source)
    report = prepare("--size", 64)
    after = contents(out)
    assert contents(source) == before
    assert after.keys() == before.keys()
    for name in ("labels.csv", "cat/00.txt", small.relative_to(source)):
        assert after[str(name)] == before[str(name)]
    assert Image.open(out / "eel/11.jpg").size == (85, 64)
    images = [name for name in before if name.endswith(".jpg")]
    assert (report["source_images"], report["written"], report["resized"]) == (13, 13, 12)
    assert report["source_bytes"] == sum(len(before[name]) for name in images)
    assert report["written_source_bytes"] == report["source_bytes"]
    assert report["written_bytes"] == sum(len(after[name]) for name in images)
    assert (report["skipped"], report["other_files"]) == ([], 2)
    assert [path.name for path in sorted(out.iterdir()) if path.is_dir()] == report["classes"]
    dataset = funnel.sweep([{"stage": "disk_read"}, {"stage": "decode"}], "--data", out)["dataset"]
    assert (dataset["items"], dataset["skipped"]) == (13, [])


def test_each_format_stays_itself_and_matches_pillow(prepare, tmp_path, out):
    names = {"a.jpg": "JPEG", "a.png": "PNG", "a.webp": "WEBP", "a.tif": "TIFF", "png.jpg": "PNG"}
    names |= {} if "BMP support" in LEFT_OUT else {"a.bmp": "BMP"}
    for seed, (name, kind) in enumerate(names.items()):
        save(tmp_path / "source" / name, picture(301, 407, seed), format=kind, quality=95)
    for name in ("grey.jpg", "grey.png"):
        save(tmp_path / "source" / name, picture().convert("L"))
    assert prepare("--size", 70)["skipped"] == []
    for path in (tmp_path / "source").iterdir():
        original, made = Image.open(path), Image.open(out / path.name)
        assert (made.format, made.mode) == (original.format, original.mode)
        assert psnr(made, by_pillow(path, 70)) > 33, path.name


def test_fine_stripes_become_grey_and_quality_sets_the_size(funnel, prepare, source, out):
    stripes = numpy.tile(numpy.array([0, 255], numpy.uint8), (330, 200))
    save(source / "stripes.jpg", Image.fromarray(stripes))
    usual = prepare("--size", 47)
    assert numpy.abs(numpy.asarray(Image.open(out / "stripes.jpg"), int) - 128).max() < 25
    low = funnel("prepare", source, "low", "--size", 47, "--quality", 20, "--json")
    assert json.loads(low.stdout)["written_bytes"] < usual["written_bytes"]


@pytest.mark.parametrize("side", [23, 105, 180])
def test_the_filter_is_pillows_bilinear_one(prepare, tmp_path, out, side):
    noise = numpy.random.default_rng(0).integers(0, 256, (200, 200, 3), dtype=numpy.uint8)
    path = save(tmp_path / "source/noise.png", Image.fromarray(noise))
    prepare("--size", side)
    made, theirs = Image.open(out / path.name), by_pillow(path, side)
    assert numpy.abs(numpy.asarray(made, int) - numpy.asarray(theirs)).max() <= 1


@pytest.mark.parametrize(("side", "subsampling"), [(120, 0), (256, 2)])
def test_a_scaled_jpeg_keeps_its_edges_in_place(prepare, tmp_path, out, side, subsampling):
    """At a reduced scale, the last pixel of 513 lies mostly outside the picture."""
    wave = 128 + 100 * numpy.sin(numpy.arange(513) / 6)
    grey = Image.fromarray(((wave + wave[:, None]) / 2).astype(numpy.uint8))
    path = save(tmp_path / "source/waves.jpg", grey.convert("RGB"), quality=95)
    prepare("--size", side)
    made = Image.open(out / path.name)
    assert psnr(made, by_pillow(path, side)) > 38
    assert JpegImagePlugin.get_sampling(made) == subsampling


@pytest.mark.parametrize("side", [40, 70, 110, 150])
def test_stripes_and_small_text_do_not_alias(prepare, tmp_path, out, side):
    paths = [
        save(tmp_path / f"source/{index}.jpg", pattern, quality=95, subsampling=0)
        for index, pattern in enumerate(fine_patterns(480))
    ]
    prepare("--size", side, "--quality", 100)
    for path in paths:
        made, stored = Image.open(out / path.name), io.BytesIO()
        sampling = JpegImagePlugin.get_sampling(made)
        by_pillow(path, side).save(stored, "JPEG", quality=100, subsampling=sampling)
        assert psnr(made, Image.open(stored)) >= 34, path.name


@pytest.mark.skipif(not FORMATS.is_dir(), reason="FUNNEL_TEST_DATA has no formats")
@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize(("folder", "side"), [("exif", 40), ("jpeg", 100), ("png", 16)])
def test_other_peoples_files_match_pillow(funnel, out, folder, side):
    done = funnel("prepare", FORMATS / folder, out, "--size", side, "--quality", 98, "--json")
    report = json.loads(done.stdout)
    assert report["written"] == report["source_images"]
    # The PNGs are stored without loss, so the same filter gives the same pixels.
    least = 46 if folder == "png" else 30
    for path in (FORMATS / folder).glob("*.??g"):
        made, original = Image.open(out / path.name), Image.open(path)
        assert made.mode == original.mode
        assert made.info.get("transparency") == original.info.get("transparency")
        assert made.getexif().get(0x0112, 1) == original.getexif().get(0x0112, 1)
        methods = [Image.BILINEAR, *([Image.NEAREST] if folder == "png" else [])]
        assert max(psnr(made, by_pillow(path, side, one)) for one in methods) > least, path.name


@pytest.mark.parametrize("kind", PACKS)
def test_packs_hold_the_files_as_they_are_with_their_labels(prepare, source, out, kind):
    alike = ["a.jpg", "a.png", "a_png.jpg", "a.png.jpg", "a%2Epng.jpg", "é" * 110 + ".jpg"]
    for seed, name in enumerate(alike):
        save(source / "dog" / name, picture(seed=20 + seed))
    save(source / "unlabelled.jpg", picture(seed=30))
    labels = {"cat": 0, "dog": 1, "eel": 2, "unlabelled.jpg": -1}
    expected = {data: labels[name.split("/")[0]] for name, data in contents(source).items()}
    (source / "labels.csv").write_text("kept")
    clash = source / ("old.tar" if kind == "tar" else "data.mdb")
    clash.write_text("would be read as data")
    report = prepare("--format", kind)
    samples = stored(out, kind)
    assert len(samples) == report["written"] == 19
    assert {data: label for _, data, label in samples} == expected
    order = [label for _, _, label in samples]
    assert order != sorted(order)
    assert (out / "labels.csv").read_text() == "kept"
    assert [one["path"] for one in report["skipped"]] == [str(clash)]


@every_format
def test_the_output_does_not_depend_on_the_workers(funnel, source, tmp_path, kind):
    for threads in (1, 5):
        options = ["--size", 32, "--format", kind, "--threads", threads]
        funnel("prepare", source, f"out{threads}", *options)
    samples = stored(tmp_path / "out1", kind)
    assert samples == stored(tmp_path / "out5", kind)
    assert [Image.open(io.BytesIO(data)).size for _, data, _ in samples] == [(42, 32)] * 12


@pytest.mark.parametrize("kind", PACKS)
def test_funnel_runs_on_a_pack(funnel, prepare, source, out, kind):
    save(source / ("dog/" + "long" * 50 + ".png"), picture())
    (source / "cat/00.txt").write_text("a cat")
    prepare("--size", 32, "--format", kind)
    dataset = funnel.sweep([{"stage": "disk_read"}, {"stage": "decode"}], "--data", out)["dataset"]
    assert (dataset["items"], dataset["skipped"]) == (13, [])


def test_a_limit_spreads_evenly_and_copies_only_small_files(prepare, source, out):
    for name in ("labels.csv", "cat/03.txt", "dog/notes.txt"):
        (source / name).write_text("small")
    (source / "video.mp4").write_bytes(bytes(5_000_000))
    report = prepare("--size", 32, "--limit", 2)
    assert sorted(contents(out)) == ["cat/03.jpg", "cat/03.txt", "eel/09.jpg", "labels.csv"]
    assert not (out / "dog").exists()
    assert (report["source_images"], report["written"]) == (12, 2)
    whole = prepare("--size", 32)
    assert (whole["written"], whole["already_written"]) == (12, 2)
    assert contents(out).keys() == contents(source).keys()


def test_bad_files_are_listed_and_tried_again(funnel, prepare, source, out):
    good = (source / "cat/00.jpg").read_bytes()
    (source / "bad").mkdir()
    for name, data in {"cut.jpg": good[:900], "empty.png": b"", "text.jpg": b"hello"}.items():
        (source / "bad" / name).write_bytes(data)
    (source / "bad/gone.jpg").symlink_to("nowhere")
    os.mkfifo(source / "pipe.jpg")
    reasons = {Path(one["path"]).name: one["reason"] for one in prepare("--size", 32)["skipped"]}
    starts = {"cut.jpg": "truncated JPEG", "empty.png": "empty", "text.jpg": "not a JPEG"}
    starts |= {"gone.jpg": "cannot read it: No such", "pipe.jpg": "not a regular file"}
    assert reasons.keys() == starts.keys()
    assert all(reasons[name].startswith(start) for name, start in starts.items())
    assert not (out / "bad").exists()
    assert "cut.jpg: truncated JPEG" in funnel("prepare", source, out, "--size", 32).stdout
    (source / "bad/cut.jpg").write_bytes(good)
    assert prepare("--size", 32)["written"] == 13


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("source source --size 8", "is, or is inside, the destination"),
        ("source . --size 8", "is, or is inside, the destination"),
        ("source source/cat/new --size 8", "is inside the source"),
        ("source alias/new --size 8", "is inside the source"),
        ("source missing/../alias/new --size 8", "is inside the source"),
        ("source linked/new --size 8", "is inside the source"),
        ("source store --size 8", "is a link into the destination"),
        ("source theirs --size 8", "files that prepare did not write, such as a.tar"),
        ("source theirs/a.tar --size 8", "is not a folder"),
        ("theirs/a.tar out --size 8", "is not a tar file"),
        ("theirs/a.tar theirs --size 8", "is inside, the destination"),
        ("source out --size 8 --set decode.scaled=true", "expected disk_read.KEY=VALUE"),
        ("missing out --size 8", "No such file"),
        ("source out", "--size N"),
        ("source out --size 0", "--size"),
        ("source out --format lmbd", 'Did you mean "lmdb"'),
    ],
)
def test_bad_input_is_refused_and_nothing_changes(funnel, source, tmp_path, arguments, message):
    (tmp_path / "alias").symlink_to("source")
    (source / "fox").symlink_to(save(tmp_path / "linked/a.jpg", picture()).parent)
    (source / "cat/link.jpg").symlink_to(save(tmp_path / "store/cat/link.jpg", picture()))
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/a.tar").write_text("theirs")
    before = sorted(tmp_path.rglob("*")), contents(tmp_path)
    assert message in funnel("prepare", *arguments.split(), status=2).stderr
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path)) == before


def test_links_in_the_destination_do_not_reach_the_source(funnel, prepare, source, out):
    before = contents(source)
    prepare("--size", 32)
    for name, link in (("cat/00.jpg", os.link), ("cat/01.jpg", os.symlink)):
        (out / name).unlink()
        link(source / name, out / name)
    # Both stay, as any edit would.
    assert prepare("--size", 32)["already_written"] == 10
    shutil.rmtree(out / "dog")
    (out / "dog").symlink_to(source / "dog")
    assert "does not write through" in funnel("prepare", source, out, "--size", 32, status=2).stderr
    assert contents(source) == before


def test_other_settings_are_refused(funnel, prepare, source, out, tmp_path):
    prepare("--size", 32)
    before = contents(out)
    for arguments, message in [
        ([source, out, "--size", 48], "its size is 32, not 48"),
        ([source, out, "--size", 32, "--quality", 50], "its quality is 90, not 50"),
        ([source, out, "--size", 32, "--limit", 2], "not within this --limit"),
        ([shutil.copytree(source, tmp_path / "other"), out, "--size", 32], "its source is"),
    ]:
        assert message in funnel("prepare", *arguments, status=2).stderr
    assert contents(out) == before


@every_format
def test_a_changed_source_is_followed_or_refused(funnel, prepare, source, out, kind):
    options = ["--size", 32, "--format", kind]
    prepare(*options)
    save(source / "dog/new.jpg", picture())
    assert prepare(*options)["already_written"] == 12
    assert len(stored(out, kind)) == 13
    save(source / "cat/00.jpg", picture(100, 100))
    if kind == "files":
        assert prepare(*options)["already_written"] == 12
        assert Image.open(out / "cat/00.jpg").size == (32, 32)
    else:
        assert "changed in the source" in funnel("prepare", source, out, *options, status=2).stderr
        save(source / "ant/a.jpg", picture())
        assert "label has changed" in funnel("prepare", source, out, *options, status=2).stderr


def test_edits_in_the_destination_survive_a_later_run(funnel, tmp_path, out):
    source = tmp_path / "boxed"
    save(source / "a.png", picture())
    (source / "boxes.csv").write_text("a.png,120,90\n")
    funnel("prepare", source, out, "--size=90")
    (out / "boxes.csv").write_text("a.png,60,45\n")
    save(out / "a.png", picture(120, 90, seed=1))
    edited = contents(out)
    assert (
        "boxes.csv: the destination has another"
        in funnel("prepare", source, out, "--size=90").stdout
    )
    assert contents(out) == edited


def test_packing_splits_as_classes_is_pointed_out(funnel, tmp_path, out):
    for split in ("train", "val"):
        save(tmp_path / f"splits/{split}/cat/a.jpg", picture())
    assert "splits" in funnel("prepare", "splits", out, "--format=tar").stdout.split("source")[-1]


def test_a_lost_shard_and_a_torn_journal_are_made_good(prepare, source, out):
    options = ["--format", "tar", "--shard-size", 5]
    prepare(*options)
    before = contents(out)
    assert len(before) == 3
    (out / "shard-000001.tar").unlink()
    with (out / ".funnel-prepare.journal").open("a") as journal:
        journal.write("1 2 0 3 0 0 0 cat/0")
    assert prepare(*options)["already_written"] == 7
    assert contents(out) == before


def test_what_will_not_fit_is_refused_before_writing(funnel, source, out):
    try:
        with (source / "sparse.bin").open("wb") as file:
            file.truncate(2 * shutil.disk_usage(source).total)
    except OSError:
        pytest.skip("this file system has no file that large")
    refusal = funnel("prepare", source, out, "--size", 32, status=2).stderr
    (source / "sparse.bin").unlink()
    assert "the output needs about" in refusal
    assert not out.exists()


@every_format
@pytest.mark.parametrize("most_bytes", [3000, 40_000])
def test_a_failed_write_leaves_only_whole_files(funnel, prepare, source, out, kind, most_bytes):
    noise = numpy.random.default_rng(0).integers(0, 256, (170, 170, 3), dtype=numpy.uint8)
    save(source / "dog/noise.png", Image.fromarray(noise))
    options = ["--size", 160, "--format", kind, *(["--shard-size", 2] if kind == "tar" else [])]

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    process = funnel.start("prepare", source, out, *options, preexec_fn=limit_files)
    assert "cannot write" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert len(stored(out, kind)) < 13
    assert not list(out.glob(".*unfinished*"))
    assert prepare(*options)["written"] == len(stored(out, kind)) == 13


MANY = 2000


def workers_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    return [int(child) for child in children.split()]


@pytest.fixture
def under_way(funnel, tmp_path, out):
    """Starts a long run, and gives it once it has listed some images as done."""
    first = save(tmp_path / "source/a/0.jpg", picture(64, 48))
    for index in range(1, MANY):
        os.link(first, first.with_stem(str(index)))

    def start(*options):
        process = funnel.start("prepare", "source", out, "--json", "--threads", 1, *options)
        journal = out / ".funnel-prepare.journal"
        while process.poll() is None and not (journal.exists() and journal.stat().st_size):
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        if process.poll() is not None or (journal.read_bytes().count(0) > MANY - 100):
            process.kill()
            pytest.skip("the run finished before it could be stopped")
        return process

    return start


@every_format
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_continues(prepare, under_way, out, kind, stop):
    options = ["--size", 16, "--format", kind, *(["--shard-size", 300] if kind == "tar" else [])]
    process = under_way(*options)
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    printed, _ = process.communicate(timeout=60)
    done = len(stored(out, kind))
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert (json.loads(printed)["complete"], json.loads(printed)["written"]) == (False, done)
    report = prepare(*options)
    assert done - 4 <= report["already_written"] <= done < MANY
    assert report["written"] == len(stored(out, kind)) == MANY
    assert not list(out.glob(".*unfinished*"))


def test_a_dead_worker_and_a_second_run_cost_nothing(funnel, under_way, out):
    process = under_way("--size", 16)
    try:
        second = funnel("prepare", "source", out, "--size", 16, status=2)
        (worker,) = workers_of(process)
        libraries = Path(f"/proc/{worker}/maps").read_text()
        os.kill(worker, signal.SIGKILL)
    finally:
        process.send_signal(signal.SIGCONT)
    report = json.loads(process.communicate(timeout=60)[0])
    assert "another funnel prepare" in second.stderr
    assert not re.search("libcuda|libnvidia|libOpenCL|imgcodecs", libraries)
    assert (report["written"], report["skipped"]) == (MANY, [])


def test_an_image_whose_workers_keep_dying_is_skipped(funnel, prepare, source, out):
    save(source / "dog/slow.png", Image.new("1", (6000, 6000)))
    process = funnel.start("prepare", source, out, "--size", 32, "--threads", 1, "--json")
    # Only that image makes a worker so large.
    while process.poll() is None:
        with contextlib.suppress(OSError):
            for worker in workers_of(process):
                pages = int(Path(f"/proc/{worker}/statm").read_text().split()[1])
                if pages * resource.getpagesize() > 60e6:
                    os.kill(worker, signal.SIGKILL)
        time.sleep(0.002)
    report = json.loads(process.communicate()[0])
    if not report["skipped"]:
        pytest.skip("the worker finished before it could be killed")
    assert (process.returncode, report["written"]) == (0, 12)
    reason = "the process that converted it died twice (Killed)"
    assert report["skipped"] == [{"path": str(source / "dog/slow.png"), "reason": reason}]
