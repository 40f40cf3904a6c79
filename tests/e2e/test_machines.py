"""funnel advise --machines, with made-up prices."""

import pytest
from test_advise import advise
from test_schemas import check_result

PRICES = "name,vCPUs,memory,GPU,count,price\ndear,64,256,H100,1,9\ncheap,64,256,H100,1,3\n"
OTHER_GPU = "small,8,32,A10G,1,1\n"
PIPELINE = [
    {"stage": "simulate", "wait_us": 50},
    {"stage": "emulated_gpu", "name": "model", "images_per_second": 1000},
]


def test_the_ranking_is_printed_and_stored(funnel):
    (funnel.folder / "prices.csv").write_text(PRICES + OTHER_GPU)
    result = advise(funnel, PIPELINE, "--machines=prices.csv", "--gpu=h100")
    ranked = result["sizing"]["machines"]["ranked"]
    assert [machine["name"] for machine in ranked] == ["cheap", "dear"]
    now = ranked[0]["now"]
    assert now["usd_per_million_items"] == pytest.approx(3e6 / 3600 / now["items_per_second"], 1e-4)
    assert "cheap costs least" in " ".join(funnel.last.stdout.split())
    check_result(funnel.output, closed=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--machines=gone.csv"], "cannot read gone.csv"),
        (["--machines=prices.csv", "--gpu=A10"], "has A10G and H100"),
        (["--machines=prices.csv", "--model-rate=100"], "Say with --gpu NAME"),
        (["--gpu=H100"], "Add --machines"),
    ],
)
def test_a_mistake_is_found_before_the_script_starts(funnel, arguments, cause):
    (funnel.folder / "prices.csv").write_text(PRICES + OTHER_GPU)
    done = funnel("advise", *arguments, "--in-place", "--", "touch", "started", status=2)
    assert cause in " ".join(done.stderr.split())
    assert not (funnel.folder / "started").exists()
