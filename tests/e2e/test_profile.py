"""The dataset's profile, in the result and in the report."""

import io
import os

import pytest
from conftest import has_stb
from PIL import Image
from test_sources import datum, read, write_lmdb, write_shard

LOADER = [{"stage": "disk_read"}, {"stage": "decode", "backend": "turbojpeg"}]


def encoded(size, kind="JPEG", **options):
    file = io.BytesIO()
    Image.linear_gradient("L").resize(size).convert("RGB").save(file, kind, **options)
    return file.getvalue()


# The last is over 1 MiB, which is looked at another way.
FILES = {
    "a.jpg": encoded((10, 20)),
    "b.jpg": encoded((20, 20), progressive=True),
    "c.jpg": encoded((30, 20)),
    "d.jpg": encoded((40, 20), "PNG"),
    "e.webp": encoded((50, 20), "WEBP"),
    "f.bmp": encoded((60, 20), "BMP"),
    "g.jpg": encoded((70, 20))[:-40],
    "h.tif": encoded((700, 600), "TIFF"),
}


def write_folder(folder, files):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def report_of(funnel, ending):
    funnel("report", funnel.output, "-o", f"report.{ending}")
    return (funnel.folder / f"report.{ending}").read_text()


@pytest.mark.parametrize(
    "write", [write_folder, write_shard, lambda path, files: write_lmdb(path, files.values())]
)
def test_every_source_gives_the_same_figures(funnel, write):
    profile = read(funnel, write(funnel.folder / "data", FILES))["dataset"]["profile"]
    sizes = sorted(map(len, FILES.values()))
    assert list(profile["bytes"].values()) == [sizes[rank] for rank in (0, 0, 4, 7, 7)]
    assert [item["bytes"] for item in profile["largest"]] == sizes[:2:-1]
    assert profile["sample"] == {
        "items": 8,
        "unreadable": 1,
        "formats": {"jpeg": 3, "png": 1, "webp": 1, "bmp": 1, "tiff": 1},
        "progressive_jpegs": 1,
        "progressive_share": pytest.approx(1 / 3),
        "width": {"min": 10, "p10": 10, "median": 40, "p90": 700, "max": 700},
        "height": {"min": 20, "p10": 20, "median": 20, "p90": 600, "max": 600},
        "pixels": {"min": 200, "p10": 200, "median": 800, "p90": 420000, "max": 420000},
    }


def test_a_file_under_several_names_or_rows_counts_once(funnel):
    folder = write_folder(funnel.folder / "data", FILES)
    os.link(folder / "h.tif", folder / "hard.tif")
    (folder / "soft.tif").symlink_to("h.tif")
    (folder / "list").write_text("".join(f"{name}\n" * 3 for name in FILES))
    sizes = sorted(map(len, FILES.values()))
    for data, items in ((folder, 10), (folder / "list", 24)):
        dataset = read(funnel, data)["dataset"]
        assert (dataset["items"], dataset["total_bytes"]) == (items, sum(sizes))
        assert [item["bytes"] for item in dataset["profile"]["largest"]] == sizes[:2:-1]


@pytest.mark.parametrize(
    ("sizes", "median"),
    [
        ([(64, 36), (36, 64)] * 2, (64, 36)),
        ([(36, 64), (36, 64), (64, 36), (64, 36), (36, 64)], (36, 64)),
        ([(90, 10), (20, 80), (50, 50)], (20, 80)),
    ],
)
def test_the_median_size_is_that_of_an_image(funnel, sizes, median):
    files = {f"{number}.jpg": encoded(size) for number, size in enumerate(sizes)}
    dataset = read(funnel, write_folder(funnel.folder / "data", files))["dataset"]
    assert (dataset["median_width"], dataset["median_height"]) == median


def test_a_missing_file_has_no_size_and_an_empty_one_has(funnel):
    folder = write_folder(funnel.folder / "data", {"a.jpg": FILES["a.jpg"]})
    for number in range(3):
        (folder / f"link-{number}.jpg").symlink_to("nowhere")
    (folder / "list").write_text("gone-1.jpg\na.jpg\ngone-2.jpg\ngone-3.jpg\n")
    size = len(FILES["a.jpg"])
    for data in (folder, folder / "list"):
        dataset = read(funnel, data)["dataset"]
        assert (dataset["items"], dataset["median_bytes"]) == (4, size)
        assert set(dataset["profile"]["bytes"].values()) == {size}
        assert [item["bytes"] for item in dataset["profile"]["largest"]] == [size]
    (folder / "empty.jpg").touch()
    spread = read(funnel, folder)["dataset"]["profile"]["bytes"]
    assert (spread["min"], spread["median"]) == (0, size)


def test_raw_datums_are_a_format_of_their_own(funnel):
    database = write_lmdb(funnel.folder / "db", [datum(bytes(105), 1, (3, 5, 7))])
    sample = read(funnel, database)["dataset"]["profile"]["sample"]
    assert (sample["formats"], sample["width"]["max"]) == ({"raw": 1}, 7)
    assert sample["progressive_share"] is None


def test_the_report_of_a_small_dataset_covers_all_of_it(funnel):
    result = funnel.sweep(LOADER, "--data", write_folder(funnel.folder / "data", FILES))
    assert "funnel_profile" not in result["points"][0]["stages"][0]["facts"]
    times = result["item_times"]
    decoded = 7 if has_stb() else 6
    assert (times["items"], times["point"], len(times["costliest"])) == (decoded, 0, 3)
    for ending in ("md", "html"):
        page = report_of(funnel, ending)
        assert "Progressive JPEG: 1 of 3 JPEGs (33%)." in page
        assert times["costliest"][0]["path"].split("/")[-1] in page
        assert "h.tif" in page
        assert "in all 8" in page
        assert f"Timed one by one: {decoded} of 8 files" in page
        assert "a sample of" not in page


def test_a_sample_says_so_and_is_not_misled_by_files_that_alternate(funnel):
    folder = write_folder(
        funnel.folder / "data", {"0.jpg": FILES["a.jpg"], "0.png": FILES["d.jpg"]}
    )
    for number in range(1, 512):
        for ending in ("jpg", "png"):
            os.link(folder / f"0.{ending}", folder / f"{number}.{ending}")
    sample = read(funnel, folder)["dataset"]["profile"]["sample"]
    assert sample["items"] == 256
    assert sample["formats"]["png"] == pytest.approx(128, abs=26)
    page = report_of(funnel, "md")
    assert "| format | in a sample of 256 |" in page
    assert "JPEGs in the sample (0%)" in page
    assert "| all files found |" in page


def test_generated_input_has_no_profile(funnel):
    assert funnel.sweep([{"stage": "simulate"}])["dataset"]["profile"] is None
    assert "The dataset" not in report_of(funnel, "md")
