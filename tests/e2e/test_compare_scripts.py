"""funnel compare on a script before and after an edit, as edited copies of a stored result."""

import copy
import json

import pytest
from conftest import ROOT
from test_compare import compare, flat, verdicts

STORED = ROOT / "tests/stored_results/version-1-script.json"


@pytest.fixture
def script(funnel):
    """Saves it with a point for each number of workers, `factor` times as fast."""

    def saved(name, command="python train.py", factor=1.0, workers=(1,), digest=None, edit=None):
        document = json.loads(STORED.read_text())
        result = document["funnel"]
        result["config"]["command"] = command.split()
        point = result["points"][0]
        for key in ("items_per_second", "low", "high"):
            point["measured"][key] *= factor
        if digest:
            point["stages"][1]["facts"]["script_digest"] = digest
        if edit:
            edit(result, point)
        result["points"] = [copy.deepcopy(point) for _ in workers]
        for each, count in zip(result["points"], workers, strict=True):
            each["params"]["threads"] = count
        result["planned_points"] = len(workers)
        (funnel.folder / name).write_text(json.dumps(document))
        return name

    return saved


def rewrite(result, point):
    result["dataset"]["items"] = 80000
    point["params"]["batch_size"] = 32
    loader = point["stages"][0]
    loader["facts"]["description"] = "The loop at train.py:11, over a DataLoader of Cached"
    loader["wall_us"] = 2000
    point["functions"].reverse()


def move_lines(_, point):
    point["stages"][0]["facts"]["description"] = (
        "The loop at train.py:20, over a DataLoader of Remote"
    )
    point["functions"][0]["line"] += 12


def warning_ids(document):
    return [warning["id"] for warning in document["warnings"]]


def test_an_edited_script_is_the_same_job_and_the_changes_are_told(funnel, script):
    before = script("before.json", "python train.py --lr 0.1 --epochs 3", digest="a")
    command = "env OMP_NUM_THREADS=1 python train.py --epochs 3 --lr 0.2"
    after = script("after.json", command, 3, [4], "b", rewrite)
    document = compare(funnel, before, after, "--fail-if-slower=5")
    (comparison,) = document["comparisons"]
    assert verdicts(document) == ["faster"] and not comparison["unmatched"]
    assert comparison["points"][0]["ratio"] == pytest.approx(3, 1e-4)
    assert not document["warnings"]
    assert comparison["changes"] == [
        "The script was edited.",
        "The command lost --lr 0.1, and gained OMP_NUM_THREADS=1 --lr 0.2.",
        "The loader went from a DataLoader of Remote to a DataLoader of Cached.",
        "The dataset's length went from 90,000 to 80,000.",
        "num_workers went from 1 to 4.",
        "The batch size went from 16 to 32.",
        "The loader's time per sample went from 10.2 ms to 2 ms.",
        "The costliest function was __getitem__ in train.py (87% of the job), and is now "
        "<module> in train.py (5%).",
    ]
    text = flat(funnel("compare", before, after).stdout)
    assert " ".join(comparison["changes"]) in text and "different work" not in text
    funnel("report", before, after, "-o", "edit.html")
    assert "num_workers went from 1 to 4." in (funnel.folder / "edit.html").read_text()

    gate = compare(funnel, after, before, "--fail-if-slower=5", status=1)["gate"]
    assert [trip["reason"] for trip in gate["trips"]] == ["slower"]


def test_moved_lines_and_a_digest_on_one_side_are_no_change(funnel, script):
    after = script("b.json", "python ./train.py", 1.01, digest="b", edit=move_lines)
    document = compare(funnel, script("a.json"), after)
    assert document["comparisons"][0]["changes"] == [] and not document["warnings"]


def test_swept_workers_still_tell_points_apart(funnel, script):
    after = script("b.json", factor=2, workers=[2, 4], edit=rewrite)
    (comparison,) = compare(funnel, script("a.json", workers=[1, 2]), after)["comparisons"]
    (match,) = comparison["points"]
    assert match["base"]["params"] == {"batch_size": 16, "threads": 2}
    assert match["other"]["params"] == {"batch_size": 32, "threads": 2}
    assert len(comparison["unmatched"]) == 2


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        ("python train.py", "python evaluate.py", True),
        ("python a/train.py", "python b/train.py", True),
        ("python -m one.train", "python -m other.train", True),
        ("python train.py", "python pretrain.py", True),
        ("python train.py", "python -m torch.distributed.run /src/train.py", False),
    ],
)
def test_another_script_is_pointed_out(funnel, script, first, second, differ):
    document = compare(funnel, script("a.json", first), script("b.json", second, 2))
    assert warning_ids(document) == ["pipeline_differs"] * differ


def test_runs_from_before_and_after_an_edit_are_not_pooled(funnel, script):
    files = [
        f"job={script(f'{index}.json', factor=1 + index / 100, digest=digest)}"
        for index, digest in enumerate("abab")
    ]
    document = compare(funnel, *files)
    assert [(side["label"], side["files"]) for side in document["instances"]] == [
        ("job", ["0.json", "2.json"]),
        ("job (1.json)", ["1.json", "3.json"]),
    ]
    assert warning_ids(document) == ["pool_split"]


def test_pooled_runs_with_other_arguments_are_pointed_out(funnel, script):
    files = [f"a={script('0.json')}", f"a={script('1.json', 'python train.py --amp', 1.1)}"]
    document = compare(funnel, *files, f"b={script('2.json', factor=2)}")
    assert warning_ids(document) == ["pool_mixed"]
