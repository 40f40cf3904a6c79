"""Datasets that are not folder trees: tar shards, LMDB and list files."""

import gzip
import io
import os
import pickle
import resource
import subprocess
import tarfile
import zlib

import pytest
from conftest import PYTORCH, has_stb, needs_pytorch, read_config
from PIL import Image

QUICK = ["--batch-size", "4", "--threads", "2", "--image-size", "16", "--model-rate", "5000"]


def picture(number, kind="JPEG"):
    file = io.BytesIO()
    Image.effect_mandelbrot((48, 32), (-2, -1, 1 + number, 1), 50).convert("RGB").save(file, kind)
    return file.getvalue()


PICTURES = [picture(number) for number in range(6)]


def write_shard(path, members, style=tarfile.PAX_FORMAT):
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w", format=style) as shard:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            shard.addfile(member, io.BytesIO(content))
    return path


def read(funnel, data, cache="warm"):
    return funnel.sweep([{"stage": "disk_read", "cache": cache}], "--data", data)


def delivered(funnel, data, cache="warm"):
    """The result, and the label and checksum of each item as the next stage gets it."""
    log = funnel.folder / "items.log"
    log.unlink(missing_ok=True)
    pipeline = [{"stage": "disk_read", "cache": cache}, {"stage": "witness", "log": str(log)}]
    result = funnel.sweep(pipeline, "--data", data)
    rows = sorted({tuple(map(int, line.split())) for line in log.read_text().splitlines()})
    return result, [row[1:] for row in rows]


def expected(labels, contents=PICTURES):
    return [(label, zlib.adler32(content)) for label, content in zip(labels, contents, strict=True)]


def warning(result, name):
    (message,) = [found["message"] for found in result["warnings"] if found["id"] == name]
    return message


def refusal(funnel, data):
    return funnel("run", data, *QUICK, "-o", funnel.output, status=2).stderr


def run_default_pipeline(funnel, data):
    funnel("init", data, "-o", "default.json")
    config = read_config(funnel.folder / "default.json")
    return funnel.sweep(config["pipeline"], dataset=config["dataset"])


@pytest.fixture
def shards(funnel):
    for shard in range(3):
        members = {}
        for number in (2 * shard, 2 * shard + 1):
            members |= {f"{number}.cls": b"%d" % (10 + number), f"{number}.jpg": PICTURES[number]}
        write_shard(funnel.folder / f"shards/part-{shard + 8:03}.tar", members)
    return funnel.folder / "shards"


@needs_pytorch
def test_shards_of_the_webdataset_package(funnel):
    for number, content in enumerate(PICTURES):
        (funnel.folder / f"{number}.bin").write_bytes(content)
    script = """
import webdataset
with webdataset.ShardWriter("train-%06d.tar", maxcount=4, verbose=0) as writer:
    for n in range(6):
        key = ["plain", "s2.0-é.v1", "long/" * 40 + "name"][n % 3] + str(n)
        writer.write({"__key__": key, "jpg": open(f"{n}.bin", "rb").read(), "cls": n, "json": {}})
"""
    subprocess.run([PYTORCH, "-c", script], cwd=funnel.folder, check=True)
    assert delivered(funnel, "train-{000000..000001}.tar")[1] == expected(range(6))


@pytest.mark.parametrize(
    ("data", "numbers"),
    [
        ("shards", range(6)),
        ("shards/part-009.tar", [2, 3]),
        ("shards/*.tar", range(6)),
        ("sh*/part-00[89].tar", range(4)),
        ("shards/part-{009..010}.tar", range(2, 6)),
        ("shards/part-{008,010,008}.tar", [0, 1, 4, 5]),
    ],
)
def test_ways_to_name_shards(funnel, shards, data, numbers):
    result, items = delivered(funnel, data)
    assert items == expected([10 + n for n in numbers], [PICTURES[n] for n in numbers])
    assert result["dataset"]["total_bytes"] == sum(len(PICTURES[n]) for n in numbers)
    assert (result["dataset"]["median_width"], result["dataset"]["median_height"]) == (48, 32)
    assert result["dataset"]["storage"]["file_system"]


def test_init_takes_a_brace_range(funnel, shards):
    result = run_default_pipeline(funnel, "shards/part-{008..010}.tar")
    assert (result["dataset"]["items"], result["dataset"]["skipped"]) == (6, [])


@pytest.mark.parametrize("style", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT])
def test_one_item_per_image_whatever_the_names(funnel, style):
    long = "folder/" * 20 + "é"
    members = {
        "./scan_1-s2.0-b.JPG": PICTURES[0],
        "./scan_1-s2.0-b.json": b"{}",
        "./scan_1-s2.0-b.cls": b"7\n",
        "./._scan_1-s2.0-b.JPG": b"resource fork",
        "scan_1-s2.1-b.jpg": PICTURES[1],
        "pair.cls": b"3",
        "pair.left.jpg": PICTURES[2],
        "pair.right.jpg": PICTURES[3],
        f"{long}.jpg": PICTURES[4],
        f"{long}.cls": b"5",
        f"{long}-empty.jpg": b"",
    }
    shard = write_shard(funnel.folder / "no-extension", members, style)
    result, items = delivered(funnel, shard, "cold")
    assert items == expected([7, -1, 3, 3, 5], PICTURES[:5])
    assert [item["path"] for item in result["dataset"]["skipped"]] == [f"{shard}/{long}-empty.jpg"]


@pytest.mark.parametrize("style", ["gnu", "posix"])
def test_links_and_sparse_members_are_left_out(funnel, style):
    folder = funnel.folder / "members"
    folder.mkdir()
    (folder / "cafe\u0301.jpg").write_bytes(PICTURES[0])
    (folder / "large.json").write_bytes(b" " * (3 << 20))
    (folder / "z.jpg").write_bytes(PICTURES[1])
    os.link(folder / "z.jpg", folder / "zz.jpg")
    (folder / "link.jpg").symlink_to("z.jpg")
    with (folder / "holes.jpg").open("wb") as holes:
        holes.truncate(1 << 20)
    command = ["tar", f"--format={style}", "--sparse", "--sort=name", "-cf", "../all.tar", "."]
    subprocess.run(command, cwd=folder, check=True)
    result, items = delivered(funnel, "all.tar")
    assert items == expected([-1, -1], PICTURES[:2])
    assert warning(result, "items_left_out").endswith("holes.jpg (and 2 more).")


def test_shards_joined_by_cat(funnel, shards):
    joined = b"".join(shard.read_bytes() for shard in sorted(shards.iterdir()))
    (funnel.folder / "all.tar").write_bytes(joined)
    assert read(funnel, "all.tar")["dataset"]["items"] == 6


@pytest.mark.parametrize(
    ("damage", "items", "cause"),
    [
        (lambda data, at: data[: at + 600], 5, "is cut short: it ends inside 3.jpg"),
        (lambda data, at: data[:at], 5, "is cut short: it has no end marker"),
        (lambda data, at: data[:at] + b"?" + data[at + 1 :], 5, "is damaged"),
        (lambda data, at: data[:at] + bytes(3 << 20), 5, "is damaged: it has a long run of zeros"),
        (lambda data, at: gzip.compress(data), 4, "is compressed (gzip)"),
        (lambda data, at: b"", 4, "is empty"),
    ],
)
def test_a_bad_shard_is_named_and_the_rest_is_read(funnel, shards, damage, items, cause):
    shard = shards / "part-009.tar"
    data = shard.read_bytes()
    shard.write_bytes(damage(data, data.index(b"3.jpg")))
    result = read(funnel, shards)
    assert result["dataset"]["items"] == items
    assert f"{shard} {cause}" in warning(result, "bad_shard")


def test_what_is_no_shard_is_explained(funnel, shards):
    (funnel.folder / "zipped").mkdir()
    packed = gzip.compress((shards / "part-008.tar").read_bytes())
    (funnel.folder / "zipped/a.tar.gz").write_bytes(packed)
    write_shard(funnel.folder / "sounds.tar", {"a.wav": b"RIFF"})
    assert "a.tar.gz is compressed (gzip)" in refusal(funnel, "zipped")
    assert "decompress it" in refusal(funnel, "zipped/a.tar.gz")
    assert "audio data, such as a.wav" in refusal(funnel, "sounds.tar")
    assert "part-011.tar does not exist (and 1 more)" in refusal(
        funnel, "shards/part-{009..012}.tar"
    )
    assert "no file matches" in refusal(funnel, "shards/val-*.tar")
    assert "over a million" in refusal(funnel, "shards/{0..4000000000}.tar")


def test_a_stray_image_beside_shards_is_pointed_out(funnel, shards):
    (shards / "preview.jpg").write_bytes(PICTURES[0])
    assert f"'{shards}/*.tar'" in warning(read(funnel, shards), "shards_ignored")


def test_a_glob_passes_over_what_lies_beside_the_data(funnel, shards):
    (shards / "index.json").write_text("{}")
    result = read(funnel, "shards/*")
    assert result["dataset"]["items"] == 6
    assert "bad_shard" not in {found["id"] for found in result["warnings"]}
    (shards / "preview.jpg").write_bytes(PICTURES[0])
    assert "matches both images and tar files" in refusal(funnel, "shards/*")
    assert read(funnel, "shards/*.j*")["dataset"]["items"] == 1
    assert "** is not supported" in refusal(funnel, "**/*.jpg")


def test_images_of_other_formats_are_pointed_out(funnel, listed):
    (listed / "cat/phone.HEIC").write_text("x")
    assert warning(read(funnel, listed), "items_left_out").endswith("cat/phone.HEIC.")


def test_a_pipe_is_no_dataset(funnel):
    os.mkfifo(funnel.folder / "pipe")
    assert "is a pipe" in funnel("run", "--data", "pipe", status=2).stderr


def test_more_shards_than_may_be_open(funnel):
    for number in range(150):
        write_shard(funnel.folder / f"many/{number}.tar", {"a.jpg": PICTURES[0]})
    config = funnel.config([{"stage": "disk_read", "cache": "warm"}], dataset="many")
    for hard_limit in (100, 1000):
        process = funnel.start(
            *("run", config, "-o", funnel.output),
            preexec_fn=lambda hard=hard_limit: resource.setrlimit(
                resource.RLIMIT_NOFILE, (100, hard)
            ),
        )
        errors = process.communicate(timeout=60)[1]
        assert process.returncode == 0, errors
        assert ("too many shards to keep open" in errors) == (hard_limit == 100)
        assert funnel.result()["dataset"]["skipped"] == []


@pytest.mark.parametrize(
    "text",
    [
        '{"pipeline": [{"stage": "disk_read"}], "dataset": "a.jpg"',
        '"dataset": "a.png", "pipeline": []}',
        "// reads a.jpg\n{'pipeline': []}",
        "pipeline:\n  - disk_read\n",
    ],
)
@pytest.mark.parametrize("name", ["sweep.json", "sweep"])
def test_a_broken_config_is_not_taken_for_a_dataset(funnel, text, name):
    (funnel.folder / name).write_text(text)
    assert "not valid JSON" in refusal(funnel, name)


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def datum(data, label=0, shape=(), encoded=False):
    """Caffe's message: channels, height and width are fields 1 to 3, then data, label, encoded."""
    sizes = b"".join(bytes([8 * field]) + varint(size) for field, size in enumerate(shape, 1))
    tail = (b"\x28" + varint(label) if label else b"") + (b"\x38\x01" if encoded else b"")
    return sizes + b"\x22" + varint(len(data)) + data + tail


def open_lmdb(path, **options):
    lmdb = pytest.importorskip("lmdb")
    return lmdb.open(str(path), map_size=1 << 40, lock=False, sync=False, **options)


def write_lmdb(path, values, **options):
    with open_lmdb(path, **options) as database, database.begin(write=True) as transaction:
        # Backwards, so that the order in the file is not that of the keys.
        for number, value in reversed(list(enumerate(values))):
            transaction.put(b"%08d" % number, value)
    return path


@pytest.mark.parametrize("cache", ["warm", "cold", "direct"])
def test_lmdb_of_encoded_datums_and_bare_images(funnel, cache):
    # Values of over half a page are stored apart from their keys.
    contents = [content + bytes(3000 * (n % 3)) for n, content in enumerate(PICTURES)]
    labels = [0, 300, -2, 7]
    values = [datum(contents[n], label, encoded=True) for n, label in enumerate(labels[:3])]
    values += [datum(contents[3], 7, (3, 32, 48)), *contents[4:]]
    database = write_lmdb(funnel.folder / "db", values)
    before = (database / "data.mdb").read_bytes()
    result, items = delivered(funnel, database, cache)
    assert items == expected([*labels, -1, -1], contents)
    assert (result["dataset"]["median_width"], result["dataset"]["median_height"]) == (48, 32)
    assert {file.name: file.read_bytes() for file in database.iterdir()} == {"data.mdb": before}


def test_an_encoded_datum_with_as_many_bytes_as_pixels_is_not_raw(funnel):
    content = picture(0, "PNG").ljust(3 * 32 * 48, b"\0")
    assert len(content) == 3 * 32 * 48
    database = write_lmdb(funnel.folder / "db", [datum(content, 4, (3, 32, 48), encoded=True)])
    result, items = delivered(funnel, database)
    assert items == expected([4], [content])
    assert result["dataset"]["profile"]["sample"]["formats"] == {"png": 1}


@pytest.mark.parametrize("backend", ["opencv", "turbojpeg"])
def test_raw_datums_keep_their_pixels(funnel, python, backend):
    if backend == "turbojpeg" and not has_stb():
        pytest.skip("built without stb")
    bands = [Image.frombytes("L", (7, 5), bytes(range(n, n + 35))) for n in (0, 70, 140, 210)]
    red, green, blue, alpha = (band.tobytes() for band in bands)
    values = [
        datum(blue + green + red, 1, (3, 5, 7)),
        datum(blue + green + red + alpha, 1, (4, 5, 7)),
        datum(green, 1, (1, 5, 7)),
    ]
    check = python("def f(image): note(zlib.crc32(numpy.asarray(image).tobytes())); return image")
    pipeline = [{"stage": "disk_read"}, {"stage": "decode", "backend": backend}, check]
    result = funnel.sweep(pipeline, "--data", write_lmdb(funnel.folder / "db", values))
    assert result["dataset"]["skipped"] == []
    images = [Image.merge("RGB", bands[:3]), bands[1].convert("RGB")]
    assert python.notes() == sorted(zlib.crc32(image.tobytes()) for image in images)


def test_a_mixed_lmdb_goes_through_the_default_pipeline(funnel):
    values = [datum(PICTURES[0], encoded=True), datum(bytes(3 * 32 * 48), 1, (3, 32, 48))]
    values += [picture(0, "PNG"), b"4", pickle.dumps(bytes(9000))]
    database = write_lmdb(funnel.folder / "one-file", values, subdir=False)
    result = run_default_pipeline(funnel, database)
    assert "00000003 is neither" in warning(result, "items_left_out")
    (skipped,) = result["dataset"]["skipped"]
    assert skipped["path"] == f"{database}/00000004"
    assert "pickle" in skipped["reason"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (pickle.dumps((PICTURES[0] * 9, 1)), "it is a Python pickle"),
        (b"\x08\x01" + b"\x35\0\0\0\0" * 4, "float_data"),
        (datum(bytes(20), 1, (5, 2, 2)), "5 channels"),
        (datum(bytes(20), 1, (3, 1 << 40, 1 << 40)), "neither an image file nor 3 x"),
        (datum(PICTURES[0])[:-1], "starts with the bytes 22"),
        (datum(bytes(12), 1, (3, 2, 2), encoded=True), "an encoded Datum that holds no image"),
    ],
    ids=range(6),
)
def test_an_lmdb_of_something_else_is_explained(funnel, value, cause):
    assert cause in refusal(funnel, write_lmdb(funnel.folder / "db", [value] * 3))


def test_an_unusable_lmdb_is_explained(funnel):
    (funnel.folder / "all").mkdir()
    database = write_lmdb(funnel.folder / "all/train", PICTURES * 5)
    assert f"Give that folder itself: {database}" in refusal(funnel, "all")
    os.truncate(database / "data.mdb", 3 * 4096)
    assert "is cut short" in refusal(funnel, database / "data.mdb")
    os.truncate(database / "data.mdb", 0)
    assert "data.mdb is empty" in refusal(funnel, database)
    assert "it is empty" in refusal(funnel, write_lmdb(funnel.folder / "empty", []))
    with open_lmdb(funnel.folder / "named", max_dbs=1) as named:
        named.open_db(b"images")
    assert "named databases, such as images" in refusal(funnel, "named")


def lmdb_without_its_free_pages(path, contents):
    with open_lmdb(path) as database:
        for start in range(4):
            with database.begin(write=True) as transaction:
                for number in range(start, len(contents), 4):
                    # Long keys make a deep tree.
                    transaction.put(b"%0400d" % number, contents[number])
        with database.begin(write=True) as transaction:
            transaction.put(b"z", bytes(400_000))
            transaction.delete(b"z")
        pages = database.info()["last_pgno"] + 1
        assert (path / "data.mdb").stat().st_size < pages * database.stat()["psize"]
        assert database.stat()["depth"] > 2
    return path


def test_an_lmdb_may_end_before_its_free_pages(funnel):
    contents = [content + bytes(3000) for content in PICTURES] * 20
    result = read(funnel, lmdb_without_its_free_pages(funnel.folder / "db", contents), "cold")
    assert (result["dataset"]["items"], result["dataset"]["skipped"]) == (120, [])
    assert result["dataset"]["total_bytes"] == sum(map(len, contents))


@pytest.mark.parametrize("padding", [0, 3000])
def test_an_lmdb_that_has_lost_part_of_its_tree_is_refused(funnel, padding):
    contents = [content + bytes(padding) for content in PICTURES] * 20
    file = lmdb_without_its_free_pages(funnel.folder / "db", contents) / "data.mdb"
    size = file.stat().st_size
    for tenths in range(8, 0, -1):
        os.truncate(file, size * tenths // 10)
        assert "is cut short" in refusal(funnel, file)


def test_an_lmdb_that_has_lost_only_part_of_a_value_is_refused(funnel):
    with open_lmdb(funnel.folder / "db") as database:
        # The last transaction puts its tree in pages that the first ones have freed.
        for value in [PICTURES[0]] * 5 + [PICTURES[0] + bytes(400_000)]:
            with database.begin(write=True) as transaction:
                transaction.put(b"key", value)
    os.truncate(funnel.folder / "db/data.mdb", 300_000)
    assert "is cut short" in refusal(funnel, "db")


NAMES = ["a.jpg", "my photo 2.JPG", "café/é.jpg", "b,c;d.jpg", "a.jpg copy.jpg", "cat/5.jpg"]
LABELS = [1, 0, 1, 2, 0, 2]


def rows(form, ending="\n", labels=LABELS):
    return "".join(form.format(*row) + ending for row in zip(NAMES, labels, strict=True))


LISTS = {
    "clean": rows("{} {}").encode(),
    "blanks": ("\n# a comment\n" + rows(" ./{} \t {}  ", "\r\n\r\n")).encode("utf-8-sig"),
    "utf-16": rows("{}\t{}", "\r\n").encode("utf-16"),
    "windows": rows("{} {}", "\r").replace("/", "\\").encode("cp1252"),
    "home": rows("~/{} {}").rstrip().encode(),
    "csv": ("file,label\n" + rows('"{}","{}"')).encode(),
    "excel": ("My photos;;\n;;\nClass;Note;File\n" + rows('{1},0;"x\ny";"{0}"') + ";;\n").encode(),
    "names": (
        "path,kind\n" + rows('"{}",{}', labels=["bee", "ant", "bee", "cow", "ant", "cow"])
    ).encode(),
}


@pytest.fixture
def listed(funnel):
    folder = funnel.folder / "listed"
    for name, content in zip(NAMES, PICTURES, strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    funnel.env["HOME"] = str(folder)
    return folder


@pytest.mark.parametrize("kind", LISTS)
def test_lists_as_people_save_them(funnel, listed, kind):
    (listed / "list").write_bytes(LISTS[kind])
    result, items = delivered(funnel, listed / "list")
    assert items == expected(LABELS)
    assert result["dataset"]["items"] == 6
    assert not {"missing_files", "items_left_out", "stray_quote"} & warning_ids(result)


def write_table(folder, table, delimiter=","):
    (folder / "list").write_text("".join(delimiter.join(map(str, row)) + "\n" for row in table))
    return folder / "list"


def warning_ids(result):
    return {found["id"] for found in result["warnings"]}


@pytest.fixture
def pairs(funnel):
    """Six photos, each with a mask and a file of boxes."""
    for number, content in enumerate(PICTURES):
        (funnel.folder / f"{number}.jpg").write_bytes(content)
        (funnel.folder / f"{number}.png").write_bytes(picture(number, "PNG"))
        (funnel.folder / f"{number}.xml").write_text("<boxes/>")
    return funnel.folder


@pytest.mark.parametrize(
    ("header", "row", "choice"),
    [
        ("image,mask", "{0}.jpg,{0}.png", "column 1 (image), and not of column 2 (mask)"),
        ("mask,image", "{0}.png,{0}.jpg", "column 2 (image), and not of column 1 (mask)"),
        ("MaskPath;scan", "{0}.png;{0}.jpg", "column 2 (scan), and not of column 1 (MaskPath)"),
        ("edges,file_name", "{0}.png,{0}.jpg", "column 2 (file_name), and not of column 1 (edges)"),
        ("image,label", "{0}.jpg,{0}.png", "column 1 (image), and not of column 2 (label)"),
        ("\timage\tmask", "{0}\t{0}.jpg\t{0}.png", "column 2 (image), and not of column 3 (mask)"),
        ("# image mask", "{0}.jpg {0}.png", "column 1 (image), and not of column 2 (mask)"),
        ("Our photos with masks", "{0}.jpg {0}.png", "column 1, and not of column 2"),
        ("", "{0}.jpg {0}.png", "column 1, and not of column 2"),
    ],
)
@pytest.mark.parametrize("missing", [0, 1])
def test_photos_are_read_and_not_their_masks(funnel, pairs, header, row, choice, missing):
    if missing:
        (pairs / "0.jpg").unlink()
    (pairs / "list").write_text("\n".join([header, *map(row.format, range(6))]))
    result, items = delivered(funnel, pairs / "list")
    assert items == expected([-1] * 6)[missing:]
    assert choice in warning(result, "several_image_columns")


def test_a_missing_photo_does_not_make_a_list_one_of_side_files(funnel, pairs):
    (pairs / "0.jpg").unlink()
    table = [(f"{n}.xml", f"{n}.jpg", "train") for n in range(6)]
    result, items = delivered(funnel, write_table(pairs, table))
    assert items == expected([-1] * 6)[1:]
    assert "several_image_columns" not in warning_ids(result)


def test_a_heading_does_not_win_for_a_column_whose_files_are_not_there(funnel, pairs):
    table = [("image", "copy"), *((f"old/{n}.jpg", f"{n}.jpg") for n in range(6))]
    result, items = delivered(funnel, write_table(pairs, table))
    assert items == expected([-1] * 6)
    assert "column 2 (copy), and not of column 1" in warning(result, "several_image_columns")


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("image,x1,y1,x2,y2,class", 5),
        ("image,y,category,Class ID", 3),
        ("image,target,label", 2),
        ("image,y_2,Y", 2),
        ("x,fold,y", 2),
        ("image,x1,y1", -1),
        ("image,x,y,w,h", -1),
    ],
)
def test_the_likeliest_heading_gives_the_labels(funnel, pairs, header, labels):
    headings = header.split(",")
    table = [headings, *((f"{n}.jpg", *range(1, len(headings))) for n in range(6))]
    assert delivered(funnel, write_table(pairs, table))[1] == expected([labels] * 6)


CAPTIONS = {
    "never closed": {1: '"Hello, says a sign'},
    "in the first and last rows": {0: '"Hello', 5: '"Bye'},
    "closed inside a later caption": {1: '"Hello', 4: 'a 12" pizza'},
    "closed at the end of the next caption": {1: '"Hello', 2: 'a pizza of 12"'},
    "closed early": {1: '"Hello" says a sign'},
    "real line breaks": {1: '"a\tb\nc ""d""\n\ne"', 2: '"like\n0.jpg\nand 1.jpg"', 5: '"f\ng"'},
}


@pytest.mark.parametrize("kind", CAPTIONS)
@pytest.mark.parametrize("order", [1, -1])
def test_quotes_in_captions_lose_no_row(funnel, pairs, kind, order):
    table = [("file", "label", "caption")]
    table += [(f"{n}.jpg", n, CAPTIONS[kind].get(n, "a dog")) for n in range(6)]
    result, items = delivered(funnel, write_table(pairs, [row[::order] for row in table], "\t"))
    assert items == expected(range(6))
    assert result["dataset"]["items"] == 6
    assert not {"items_left_out", "stray_quote"} & warning_ids(result)


def test_a_stray_quote_does_not_reach_into_another_cell(funnel, pairs):
    table = [('"Hello', f"{n}.jpg", 'a 12" pizza') for n in range(6)]
    assert delivered(funnel, write_table(pairs, table, "\t"))[1] == expected([-1] * 6)


def test_a_stray_quote_far_down_a_list_hides_no_missing_file(funnel, pairs):
    table = [("0.jpg", "a dog")] * 400
    table[250:253] = [("1.jpg", '"Hello'), ("gone.jpg", 'a 12" pizza'), ("2.jpg", '"Bye')]
    result = read(funnel, write_table(pairs, table, "\t"))
    assert result["dataset"]["items"] == 400
    assert warning(result, "missing_files").endswith("list:252: gone.jpg.")


def test_a_stray_quote_in_a_csv_is_pointed_out(funnel, pairs):
    table = [(f"{n}.jpg", '"cat' if n in {1, 4} else "cat") for n in range(6)]
    result = read(funnel, write_table(pairs, table))
    assert result["dataset"]["items"] == 6
    assert warning(result, "stray_quote").endswith("list:2 (and 1 more).")


def test_a_list_whose_accents_are_encoded_another_way_is_told_so(funnel, listed):
    (listed / "list").write_text(rows("{} {}").replace("é", "e\u0301"))
    assert "(NFD)" in warning(read(funnel, listed / "list"), "missing_files")


def test_paths_from_the_working_directory_and_a_glob_of_images(funnel, listed):
    (listed / "list").write_text(rows("listed/{}"))
    assert delivered(funnel, listed / "list")[1] == expected([-1] * 6)
    assert delivered(funnel, "listed/*/*.jpg")[1] == expected([-1] * 2, PICTURES[2::3])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "cp1252"])
def test_a_list_that_is_read_in_pieces(funnel, listed, encoding):
    text = rows("{} {}" + " " * 201, "\r\n") * 1000 + "gone.jpg n/a\r\nTotal: 6001\r\n"
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    (listed / "list").write_bytes((mark + text).encode(encoding))
    result = read(funnel, listed / "list")
    assert result["dataset"]["items"] == 6001
    assert result["dataset"]["total_bytes"] == sum(map(len, PICTURES))
    assert warning(result, "missing_files").endswith("list:6001: gone.jpg.")
    assert warning(result, "items_left_out").endswith("list:6002.")
    assert '"n/a"' in warning(result, "mixed_labels")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("list", b"name,label\nx.jpg,1\n", "list:2: x.jpg is not there"),
        ("list", "x.png 1\n".encode("utf-16"), "list:1: x.png is not there"),
        ("list", b'f,l\na.jpg,1\na.jpg,"2\n', "list:3: a quote is never closed"),
        ("list", "cafe\u0301/e\u0301.jpg".encode(), "(NFD)"),
        ("list.csv", b"id,label\n0001,1\n", "names no image"),
        ("list.txt", b"\n", "is empty"),
        ("list.txt", "a.jpg\n".encode("utf-16-le"), "save it as UTF-8"),
    ],
)
def test_an_unusable_list_is_explained(funnel, listed, name, content, cause):
    (listed / name).write_bytes(content)
    assert cause in refusal(funnel, listed / name)
