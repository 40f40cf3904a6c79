"""Files that are deleted, cut or replaced while they are being measured."""

import pytest
from test_sources import PICTURES, warning, write_lmdb, write_shard


@pytest.fixture(autouse=True)
def datasets(funnel):
    """The same six pictures, as each kind of source."""
    (funnel.folder / "tree").mkdir()
    for number, content in enumerate(PICTURES):
        (funnel.folder / f"tree/{number}.jpg").write_bytes(content)
    (funnel.folder / "list.txt").write_text("".join(f"tree/{n}.jpg {n}\n" for n in range(6)))
    for shard in range(3):
        members = {f"{n}.jpg": PICTURES[n] for n in (2 * shard, 2 * shard + 1)}
        write_shard(funnel.folder / f"shards/{shard}.tar", members)
    write_shard(funnel.folder / "other.tar", {"x.jpg": PICTURES[5] * 3})


def run_with_change(funnel, python, data, change, *arguments, cache="warm", status=0):
    """The change is made when the first item has been read."""
    code = f"""
        import shutil
        def f(image):
            if not os.path.exists("changed"):
                Path("changed").touch()
                {change}
            return image
    """
    pipeline = [{"stage": "disk_read", "cache": cache}, {"stage": "decode"}, python(code)]
    measure = {"max_seconds": 0.1, "timeout_seconds": 60}
    arguments = ("--data", data, "--threads=1", *arguments)
    return funnel.sweep(pipeline, *arguments, status=status, measure=measure)


def reasons(result):
    return {item["path"].split("/")[-1]: item["reason"] for item in result["dataset"]["skipped"]}


@pytest.mark.parametrize(("data", "cache"), [("tree", "warm"), ("list.txt", "cold")])
def test_a_file_that_is_deleted_or_cut_is_named_and_skipped(funnel, python, data, cache):
    change = "os.remove('tree/1.jpg'); os.truncate('tree/4.jpg', 700)"
    result = run_with_change(funnel, python, data, change, cache=cache)
    assert reasons(result) == {
        "1.jpg": "cannot read the file: No such file or directory",
        "4.jpg": f"the file has changed since it was listed, from {len(PICTURES[4])} to 700 bytes",
    }
    assert result["points"][0]["status"] == "ok"
    assert "tree/1.jpg" in funnel.last.stderr


def test_a_folder_that_is_deleted_fails_the_points_with_the_cause(funnel, python):
    change = "shutil.rmtree('tree')"
    result = run_with_change(funnel, python, "tree", change, "--batch-size=2,4", status=1)
    assert ["No such file" in point["error"] for point in result["points"]] == [True, True]


def test_a_shard_that_is_written_to_is_skipped(funnel, python):
    change = "shutil.copyfile('other.tar', 'shards/0.tar'); os.truncate('shards/2.tar', 3000)"
    result = run_with_change(funnel, python, "shards", change)
    changed = "its shard has changed since it was listed"
    assert reasons(result) == {f"{n}.jpg": changed for n in (0, 1, 4, 5)}


def test_a_shard_that_is_deleted_or_renamed_over_is_read_as_it_was(funnel, python):
    change = "os.remove('shards/0.tar'); os.replace('other.tar', 'shards/1.tar')"
    assert reasons(run_with_change(funnel, python, "shards", change, cache="cold")) == {}


def test_an_lmdb_that_is_deleted_is_read_as_it_was(funnel, python):
    write_lmdb(funnel.folder / "db", PICTURES)
    assert reasons(run_with_change(funnel, python, "db", "shutil.rmtree('db')")) == {}


def test_an_lmdb_that_is_cut_fails_the_points_with_the_cause(funnel, python):
    write_lmdb(funnel.folder / "db", PICTURES)
    change = "os.truncate('db/data.mdb', 8192)"
    result = run_with_change(funnel, python, "db", change, "--batch-size=2,4", status=1)
    first, second = (point["error"] for point in result["points"])
    assert "data.mdb has changed since it was listed" in first
    assert "data.mdb is cut short" in second


def test_runs_on_different_data_are_pointed_out(funnel, python):
    result = run_with_change(funnel, python, "tree", "os.remove('tree/1.jpg')", "--repeat=2")
    assert "not the same" in warning(result, "dataset_changed")
    assert result["dataset"]["items"] == 6
