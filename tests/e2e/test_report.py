"""funnel report, on a stored result that the tests edit."""

import csv
import html
import itertools
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import ROOT

VERSION_1 = ROOT / "tests/stored_results/version-1.json"
RANKS = ROOT / "tests/stored_results/version-1-ranks.json"
GBENCH = Path(os.environ.get("FUNNEL_TEST_DATA", ROOT.parent / "shared/data")) / "gbench"
SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = (
    '=1+1;@x <img src=x>"</svg> [a](b) *c* `d` |e| $f$ www.g.test h://i\n# j \x1b[31m\u202e\uffff'
)


def stage(name, microseconds, **keys):
    times = dict.fromkeys(["wall_us", "cpu_us", "loaded_cpu_us"], microseconds)
    return {"name": name, "workers": 2, "items_per_second": 2e6 / microseconds} | times | keys


def point(rate=200, model_rate=1000, **params):
    """Two cores that allow 250 img/s, three quarters of them for decode, and an emulated GPU."""
    params = {"batch_size": 64, "threads": 2, "image_size": 128} | params
    model = stage("model", 1e6 / model_rate, lane=1, workers=1, role="batch", resource="gpu")
    cores = {"kind": "cores", "resource": "cpu", "capacity": 2, "stages": ["decode", "resize"]}
    gpu = {"kind": "lane", "resource": "gpu", "stages": ["model"], "emulated": True}
    return {
        "params": params,
        "workload": {"image_size": params["image_size"]},
        "status": "ok",
        "measured": {"items_per_second": rate, "low": rate * 0.95, "high": rate * 1.05},
        "predicted": {"items_per_second": rate * 1.02},
        "bottleneck": {"stage": "decode", "resource": "cpu"},
        "limits": [cores | {"items_per_second": 250}, gpu | {"items_per_second": model_rate}],
        "stages": [stage("decode", 6000), stage("resize", 2000), model | {"emulated": True}],
    }


def failed(error="decode: it broke", **params):
    return {key: point(**params)[key] for key in ["params", "workload"]} | {
        "status": "failed",
        "error": error,
    }


def sweep(threads=(1, 2), batches=(64, 256), sizes=(128,), factor=1):
    return [
        point(100 * count * factor, threads=count, batch_size=batch, image_size=size)
        for size, count, batch in itertools.product(sizes, threads, batches)
    ]


def crowded(name):
    """Thirty stages with long names, and a limit 10,000 times the neck."""
    points = [point(model_rate=2.5e6, threads=count) for count in (1, 2, 64)]
    names = [f"{name}{index}" for index in range(30)]
    for one in points:
        one["stages"] += [stage(name, 300, parts_us={name: 99, "b": 9}) for name in names]
        one["limits"][0]["stages"] = names
        one["bottleneck"] |= {"stage": names[0], "tied_with": names[1:3]}
    return points


@pytest.fixture
def save(funnel):
    def saved(name, points, **keys):
        document = json.loads(VERSION_1.read_text())
        document["funnel"] |= {"label": name, "points": points, "warnings": []}
        document["funnel"] |= {"repeat": 1, "price_per_hour": None} | keys
        (funnel.folder / f"{name}.json").write_text(json.dumps(document))
        return f"{name}.json"

    return saved


def report(funnel, ending, *arguments):
    funnel("report", *arguments, "-o", f"report.{ending}")
    return (funnel.folder / f"report.{ending}").read_text()


def rows(funnel, *arguments):
    return list(csv.DictReader(report(funnel, "csv", *arguments).splitlines()))


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes = set(), set()
        self.feed(text)
        body = text[text.index("<main>") :]
        self.text = " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)


def shapes(picture, name):
    found = ElementTree.fromstring(picture).iter(SVG + "rect")
    return [
        (float(shape.get("width")), float(shape.get("height")))
        for shape in found
        if shape.get("class") == name
    ]


def test_a_real_run_is_reported_with_its_own_figures(funnel):
    pipeline = [{"stage": "simulate", "cpu_us": 100}, {"stage": "emulated_gpu", "name": "model"}]
    result = funnel.sweep(pipeline, "--threads=1,2", "--repeat=2", "--price=3.6")
    for row, stored in zip(rows(funnel, funnel.output), result["points"], strict=True):
        rate = stored["measured"]["items_per_second"]
        assert float(row["items_per_second"]) == rate
        assert float(row["usd_per_million"]) == pytest.approx(1000 / rate, rel=1e-5)
        assert (row["bottleneck"], row["runs"]) == (stored["bottleneck"]["stage"], "2")
        assert (row["emulated"], row["threads"]) == ("true", str(stored["params"]["threads"]))
    best = result["points"][result["best_by_workload"][0]]
    text = Page(report(funnel, "html", funnel.output)).text
    assert f"Slowest stage: {best['bottleneck']['stage']} (" in text
    assert "Each figure is of 2 runs" in text


def test_the_answer_comes_first_and_nothing_is_fetched(funnel, save):
    page = Page(report(funnel, "html", save("a", sweep())))
    assert page.text.count("GPU is emulated") == 1
    order = [
        "Slowest stage: decode (CPU). The emulated GPU would wait 80% of the time.",
        "Best at batch 64, 2 threads 200 img/s 95% interval 190 to 210",
        "More threads",
        "Predicted from the stages alone",
        "The funnel",
        "Throughput against threads",
        "Where the time per image goes",
        "Batch size by",
        "The machine",
    ]
    assert sorted(order, key=page.text.index) == order
    assert not page.tags & {"script", "link", "img", "a", "iframe"}
    assert not page.attributes & {"src", "href"}


def test_a_warning_is_told_in_words(funnel, save):
    warnings = [{"id": f"id_{name}", "message": f"It is {name}. So beware."} for name in "xyz"]
    text = Page(report(funnel, "html", save("a", [point() | {"warnings": warnings}]))).text
    assert "Read with care: It is x. It is y. Details, and 1 more warning, are below." in text
    assert "It is x. It is y. It is z." in text
    assert text.count("id_x") == text.count("Warning (id_x): It is x. So beware.") == 1


def test_a_limit_that_its_times_do_not_give_says_why(funnel, save):
    files = [save("a", [point(400)]), save("b", [point(200)])]
    said = "The stage times give only 250 img/s (2 cores)."
    assert said in report(funnel, "md", files[0])
    assert "The stage times" not in report(funnel, "md", files[1])
    text = Page(report(funnel, "html", *files)).text
    assert text.index(said) < text.index("a by itself")


def test_a_comparison_has_its_fixes_after_its_ratios(funnel, save):
    text = Page(report(funnel, "html", save("a", sweep()), save("b", sweep()))).text
    order = ["b ÷ a", "What to change: a and b: More threads", "the machines", "Side by side"]
    assert sorted(order, key=text.index) == order


def test_a_scripts_threads_are_num_workers(funnel):
    script = ROOT / "tests/stored_results/version-1-script.json"
    files = [f"a={script}", f"b={script}"]
    for text in [funnel("compare", *files).stdout, report(funnel, "md", *files)]:
        assert "batch 16, num_workers=1" in text
        assert not re.search(r", \d threads?\b", text)


def test_a_script_without_advice_points_to_it(funnel):
    script = ROOT / "tests/stored_results/version-1-script.json"
    document = json.loads(script.read_text())
    for key in ["advice", "advised_point"]:
        del document["funnel"][key]
    (funnel.folder / "run.json").write_text(json.dumps(document))
    text = report(funnel, "md", "run.json")
    assert text.index("funnel advise in place of") < text.index("The funnel")
    assert "funnel advise in place of" not in report(funnel, "md", script)


def test_watch_gives_its_next_step_before_its_figures_and_no_share_above_100(funnel):
    seen = json.loads((ROOT / "tests/stored_outputs/watch.json").read_text())
    seen["next_command"] = "funnel run data"
    seen["gpu"]["devices"] = [{"name": "Card", "state": "computing"}]
    stretch = {"start_seconds": 0, "seconds": 1, "gpus": [{"utilization_percent": 100}]}
    seen["timeline"] = [stretch]
    seen["functions"] = [{"name": "slow", "file": "job.py", "line": 1, "process": "main"}]
    (funnel.folder / "w.json").write_text(json.dumps(seen))
    text = Page(report(funnel, "html", "w.json")).text
    assert text.index("funnel run data") < text.index("slow (job.py:1)")
    assert "GPU utilisation % 0 20 40 60 80 100 0" in text


def test_limits_are_as_wide_as_their_rates_and_stages_as_deep_as_their_shares(funnel, save):
    picture = report(funnel, "svg", save("a", [point()]))
    (gpu, _), (neck, depth) = shapes(picture, "outline")
    assert gpu / neck == pytest.approx(4, rel=0.01)
    assert shapes(picture, "slowest") == [(neck, pytest.approx(0.75 * depth, rel=0.01))]
    assert "◀ the neck" in picture
    assert "cut off" not in picture
    assert "10,000× the neck, cut off" in report(funnel, "svg", save("b", crowded("s")))


def test_the_readme_has_the_funnel_of_the_example(funnel):
    drawn = report(funnel, "svg", ROOT / "results/examples/two-core-vm.json")
    assert drawn == (ROOT / "docs/funnel.svg").read_text(), "docs/development.md says how to redraw"


def test_the_heat_map_has_each_cells_best_rate_and_slowest_stage(funnel, save):
    points = sweep(sizes=(64, 128))
    points[3]["bottleneck"]["stage"] = "model"
    points[3]["limits"].reverse()
    points[5], points[7] = failed(batch_size=256, threads=1), failed(batch_size=256)
    text = report(funnel, "md", save("a", points))
    assert "| size 64 | 200 decode | 200 model (emulated) |" in text
    assert "| size 128 | 200 decode | failed |" in text
    assert text.index("2 points failed") < text.index("Slowest stage in 2 of 2 workloads")
    assert "batch 256, 1 thread and 1 other point:** decode: it broke" in text


def test_each_workload_has_its_verdict_and_a_lone_funnel_keeps_its_warnings(funnel, save):
    held = point(100, image_size=64) | {"warnings": [{"id": "busy", "message": "Not alone."}]}
    held["bottleneck"]["stage"] = "resize"
    file = save("a", [point(), held])
    text = report(funnel, "md", file)
    assert "Slowest stage at size 128: decode (CPU)." in text
    assert "Slowest stage at size 64: resize (CPU)." in text
    drawn = " ".join(ElementTree.fromstring(report(funnel, "svg", file)).itertext()).split()
    assert "a at size 64, batch 64" in " ".join(drawn)
    assert drawn[-3:] == ["Warning:", "Not", "alone."]


def test_a_lone_funnel_names_the_ranks_the_straggler_and_the_runs_warnings(funnel, save):
    def words(file):
        drawn = ElementTree.fromstring(report(funnel, "svg", file))
        return " ".join(" ".join(drawn.itertext()).split())

    for part in ["2 ranks on 1 host", "The straggler is rank", "straggler's pace", "times 2"]:
        assert part in words(RANKS)
    warning = {"id": "backend_fallback", "message": "Another back end ran."}
    file = save("a", [point()], warnings=[warning], complete=False, planned_points=4)
    assert "Another back end ran." in words(file)
    assert "stopped after 1 of 4 points" in words(file)
    assert rows(funnel, file)[0]["warnings"] == "backend_fallback"


def test_a_typed_label_pools_one_machines_runs_and_their_pace(funnel):
    document = json.loads(RANKS.read_text())
    alone = rows(funnel, RANKS)[0]
    faster = document["funnel"]["points"][0]
    faster["measured"]["items_per_second"] *= 4
    faster["scaling"]["paced"]["items_per_second"] *= 4
    (funnel.folder / "faster.json").write_text(json.dumps(document))
    pooled = rows(funnel, f"x={RANKS}", "x=faster.json")[0]
    for key in ["items_per_second", "paced_items_per_second"]:
        assert float(pooled[key]) == pytest.approx(2 * float(alone[key]))
    assert "nothing to compare" in funnel("compare", f"x={RANKS}", "x=faster.json", status=2).stderr


def test_a_key_that_took_one_value_is_shown(funnel, save):
    file = save("a", [point(**{"decode.scaled": True})])
    assert rows(funnel, file)[0]["decode.scaled"] == "true"
    assert "decode.scaled=true" in report(funnel, "md", file)


def test_without_a_measurement_nothing_is_said_of_the_gpu(funnel, save):
    assert "none used" not in report(funnel, "md", save("a", [failed()]))


def test_instances_are_ranked_by_speed_and_cost_after_the_caveats(funnel, save):
    other_data = {"items": 1000, "fingerprint": "other"}
    files = [save("a", sweep()), save("b", sweep(threads=(2, 4), factor=3), dataset=other_data)]
    arguments = [*files, "--price=a=0.72", "--price=b=43.2"]
    text = Page(report(funnel, "html", *arguments)).text
    assert text.index("The datasets differ") < text.index("Fastest") < text.index("img/s")
    assert "Fastest: b. Cheapest: a. But they did different" in text
    assert "b ÷ a: Best against best at size 128: 6.00× (" in text
    assert "b $43.20 $10.00 $0.0100" in text
    assert "an epoch" not in Page(report(funnel, "html", files[0], "--price=a=0.72")).text
    assert text.count("GPU is emulated") == 1
    assert "The funnels, on one scale" in text
    assert "Cost against speed" in text
    assert "Unmatched, only in b: size 128, batch 64, 4 threads" in text
    assert {row["caveats"] for row in rows(funnel, *arguments)} == {"dataset_differs"}

    done = funnel("report", *arguments, "-o", "out.MD", "--json")
    written = json.loads(done.stdout)
    assert (written["output"], written["format"]) == ("out.MD", "md")
    assert written["results"][1] == {"label": "b", "points": 4, "failed_points": 0}
    assert [caveat["id"] for caveat in written["caveats"]] == ["dataset_differs"]
    assert "The datasets differ" in done.stderr


def test_files_that_share_a_label_are_pooled(funnel, save):
    files = [save("a", [point(100)]), save("a2", [point(400)], label="a"), save("b", [point()])]
    pooled = rows(funnel, *files)[0]
    keys = ["runs", "items_per_second", "predicted_items_per_second"]
    assert [pooled[key] for key in keys] == ["2", "200", "204"]
    assert "pooled from 2 files" in report(funnel, "md", *files)


def test_a_point_without_figures_is_listed_and_has_none(funnel, save):
    future = point(threads=8) | {"status": "predicted"}
    file = save("a", [point(), failed(threads=4), future], price_per_hour=1)
    keys = ["status", "items_per_second", "usd_per_million", "error"]
    assert [[row[key] for key in keys] for row in rows(funnel, file)[1:]] == [
        ["failed", "", "", "decode: it broke"],
        ["predicted", "", "", ""],
    ]
    assert [rows(funnel, file)[2][key] for key in ["emulated", "bottleneck"]] == ["true", "decode"]
    assert "8 threads | not run; predicted " in report(funnel, "md", file)


def test_sequences_are_not_called_images(funnel, save):
    points = sweep()
    for one in points:
        one["stages"][2]["facts"] = {"item": "sequence"}
    text = report(funnel, "md", save("a", points, dataset={}, price_per_hour=1))
    assert "200 sequences/s" in text
    assert "Per million sequences" in text
    assert not re.search("img/s|per image", text)


def test_strings_from_a_file_stay_text(funnel, save):
    points = [*crowded(HOSTILE), failed(HOSTILE, threads=3)]
    for one in points:
        one["params"][HOSTILE] = HOSTILE
        one["warnings"] = [{"id": HOSTILE, "message": HOSTILE}]
    points[0]["stages"][2]["facts"] = {"item": HOSTILE, "description": HOSTILE}
    keys = {"label": HOSTILE, "command": [HOSTILE], "dataset": {"path": HOSTILE}}
    files = [save("a", points, price_per_hour=1, **keys), save("b", sweep(), price_per_hour=2)]

    page = Page(report(funnel, "html", *files))
    assert "img" not in page.tags
    assert '<img src=x>"</svg>' in page.text
    assert "<img src=x>" in "".join(
        ElementTree.fromstring(report(funnel, "svg", files[0])).itertext()
    )
    markdown = report(funnel, "md", *files)
    assert "&#60;img src=x&#62;" in markdown
    assert not re.search(r"<|\[a\]|\*c\*|`d`|\|e\||\$f\$|www\.|h://|@x|^# j", markdown, re.M)
    table = list(csv.reader(report(funnel, "csv", *files).splitlines()))
    assert table[1][0].startswith("'=1+1;'@x <img src=x>\"")
    assert {len(row) for row in table} == {len(table[0])}
    assert not [cell for row in table for cell in row if re.match(r"\s*[-=+@]", cell)]
    done = funnel("report", *files, "-o", "\x1b[31m.csv")
    written = [file.read_text() for file in funnel.folder.glob("report.*")]
    assert not re.search("[\x1b\u202e]", "".join(written))
    assert "\x1b" not in done.stdout + done.stderr


def paths_in(value, path=()):
    members = enumerate(value) if isinstance(value, list) else value.items()
    for key, member in members:
        yield (*path, key)
        if isinstance(member, dict | list):
            yield from paths_in(member, (*path, key))


def test_no_missing_or_extreme_value_breaks_a_report(funnel, save):
    """Each spoilt point is a result of its own, so that it is a best point, and is drawn."""
    files = []
    for path, value in itertools.product(paths_in(point()), [None, 0, 1e308]):
        spoilt = holder = point()
        for key in path[:-1]:
            holder = holder[key]
        is_rate = path[0] in {"measured", "limits"} and (value is not None or len(path) > 1)
        is_number = type(holder[path[-1]]) in {int, float} and path[-1] not in {"workers", "lane"}
        # The reader refuses these.
        if is_rate or path[-1] in {"params", "status", "name"}:
            continue
        if is_number or (value is None and isinstance(path[-1], str)):
            holder[path[-1]] = value
            files.append(save(f"r{len(files)}", [spoilt, point(90, threads=1)], price_per_hour=1))
    without_cores = point()
    without_cores["limits"][0]["kind"] = "new"
    files += [save("cores", [without_cores]), save("none", []), save("failed", [failed()])]
    assert len(files) > 50
    for ending in ["html", "md", "csv"]:
        assert not re.search(r"\b(nan|inf)\b", report(funnel, ending, *files))
    assert len(rows(funnel, "none.json")) == 0
    assert "No point could be measured" in report(funnel, "html", "none.json")


def test_a_thousand_points_are_all_listed(funnel, save):
    points = sweep(range(1, 6), (1, 2, 4, 8, 16), range(32, 72))
    text = report(funnel, "md", save("a", points))
    assert len(re.findall(r"^\| size \d+, batch \d+, \d thread", text, re.M)) == 1000
    assert "This is the start of 40 rows by 5 columns" in text


@pytest.mark.skipif(not GBENCH.exists(), reason="FUNNEL_TEST_DATA has no gbench")
def test_plain_benchmarks_have_times_and_no_funnel(funnel):
    files = sorted(GBENCH.glob("*.json"))
    first = json.loads(files[0].read_text())["benchmarks"][0]
    listed = rows(funnel, files[0])
    assert first["name"].startswith(listed[0]["name"])
    assert (listed[0]["item"], listed[0]["bottleneck"]) == ("iteration", "")
    text = Page(report(funnel, "html", *files)).text
    assert "point by point" in text
    assert "iterations/s" in text
    assert "img/s" not in text
    assert "no funnel to draw" in funnel("report", files[0], "-o", "a.svg", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-o old.html", "needs a result"),
        ("a.json", "needs -o FILE"),
        ("none.json", "cannot read none.json"),
        ("a.json -o a.json", "end its name with .html, .md, .csv or .svg"),
        ("a.json -o link.html", "link.html exists, and is not a report"),
        ("x=link.html -o link.html", "link.html exists, and is not a report"),
        ("cut.json -o old.html", "cut.json"),
        ("new.json -o old.html", "a newer Funnel wrote the file"),
        ("a.json --price b=1 -o old.html", 'no result has the label "b"'),
        ("a.json b=a.json -o a.svg", "one result's funnel"),
        ("a.json -o no/such/a.html", "does not exist"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(funnel, save, arguments, words):
    whole = (funnel.folder / save("a", sweep())).read_text()
    save("new", sweep(), schema_version=2)
    (funnel.folder / "cut.json").write_text(whole[: len(whole) // 2])
    (funnel.folder / "link.html").symlink_to("a.json")
    funnel("report", "a.json", "-o", "old.html")
    before = {file: file.read_text() for file in funnel.folder.iterdir()}
    assert words in funnel("report", *arguments.split(), status=2).stderr
    assert {file: file.read_text() for file in funnel.folder.iterdir()} == before


# Reports have no scripts, so a page of the test's own frames them and takes their measure.
MEASURE = """<script>onload = () => {
const found = [...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, faults = [];
  page.querySelectorAll("details").forEach(part => part.open = true);
  const root = page.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push("scrolls sideways");
  const pictures = [...page.querySelectorAll("svg")].filter(svg => svg.clientWidth > 0);
  for (const svg of pictures) {
    const outer = svg.getBoundingClientRect();
    if (outer.width < 0.9 * svg.viewBox.baseVal.width) faults.push("shrunk: " + svg.ariaLabel);
    const texts = [...svg.querySelectorAll("text")].map(t => [t, t.getBoundingClientRect()]);
    texts.forEach(([text, box], index) => {
      const meets = ([, other]) => box.left < other.right - 2 && other.left < box.right - 2 &&
        box.top < other.bottom - 5 && other.top < box.bottom - 5;
      if (box.left < outer.left - 2 || box.right > outer.right + 2 || box.top < outer.top - 2 ||
          box.bottom > outer.bottom + 2 || texts.slice(index + 1).some(meets))
        faults.push(svg.ariaLabel + ": " + text.textContent);
    });
  }
  const colour = (element, key) => getComputedStyle(element)[key].match(/\\d+/g).map(Number);
  return {faults, pictures: pictures.length,
    figures: page.querySelectorAll("figure:not(:has(.gallery)), .gallery > div").length,
    paper: colour(page.body, "backgroundColor"),
    ink: colour(page.querySelector("text:not(.dim,.alert,.inverse)"), "fill")};
});
document.body.textContent = JSON.stringify(found);
}</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium")
@pytest.mark.parametrize("dark", [False, True])
def test_pages_fit_a_phone_and_a_desktop_in_light_and_dark(funnel, save, dark):
    long = "a_name_that_goes_on_and_on_" * 4
    usual = save("a", sweep((1, 2, 4), (8, 16, 32, 64, 128), (64, 128)), price_per_hour=1)
    awkward = save("b", crowded(long), label=long, price_per_hour=3)
    frames = "".join(
        f'<iframe width="{width}" srcdoc="{html.escape(report(funnel, "html", *files))}"></iframe>'
        for files, width in itertools.product([[usual], [awkward, usual]], [360, 1000])
    )
    frame_page = funnel.folder / "frames.html"
    frame_page.write_text(f'<!DOCTYPE html><meta charset="utf-8"><body>{frames}{MEASURE}')
    command = [
        *["chromium", "--headless", "--disable-gpu", "--hide-scrollbars", "--dump-dom"],
        *["--disable-background-networking", "--disable-component-update", "--no-first-run"],
        "--host-resolver-rules=MAP * ~NOTFOUND",
        # Its sandbox cannot start as root, or in most containers.
        "--no-sandbox",
        f"--user-data-dir={funnel.folder / 'profile'}",
        f"--blink-settings=preferredColorScheme={0 if dark else 1}",
        frame_page.as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    found = json.loads(html.unescape(re.search("<body>(.*)</body>", shown, re.S)[1]))
    assert len(found) == 4
    for page in found:
        assert page["faults"] == []
        assert page["pictures"] == page["figures"] > 3
        darker, lighter = (page["paper"], page["ink"]) if dark else (page["ink"], page["paper"])
        assert max(darker) < 60
        assert min(lighter) > 200


def test_the_csv_gives_a_google_benchmarks_own_items(funnel):
    row = {"name": "counts", "real_time": 2, "time_unit": "ms"}
    rows = [row | {"items_per_second": rate} for rate in (31_000, 33_000)]
    (funnel.folder / "g.json").write_text(json.dumps({"benchmarks": [*rows, row | {"name": "no"}]}))
    funnel("report", "g.json", "-o", "g.csv")
    with (funnel.folder / "g.csv").open(encoding="utf-8-sig") as file:
        counts, plain = csv.DictReader(file)
    assert (counts["item"], counts["items_per_second"]) == ("item", "32000")
    assert float(counts["low"]) < 32_000 < float(counts["high"])
    assert (plain["item"], plain["items_per_second"]) == ("iteration", "500")
