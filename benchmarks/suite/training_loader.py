"""configs/fast-training-loader.json, and its step in a real DataLoader, against their peers."""

import statistics

from suite.bench import Bench, Json, Row, rate_of
from suite.fast_loader import (
    CORES,
    DALI,
    FAITHFUL_PSNR,
    FUNNEL,
    PLAIN,
    USER_CODE,
    Case,
    Loaders,
    funnel_point,
    on_two_cores,
    race,
    request,
    run_cases,
)
from suite.peer import ROOT, Ask, peer

CONFIG = ROOT / "configs/fast-training-loader.json"
TORCHVISION, TRANSFORM = "DataLoader with decode_jpeg and v2", "DataLoader with Funnel's transform"
TIMES_DATALOADER, TIMES_BEST_PEER, TRANSFORM_TIMES_PILLOW = 3.2, 2, 2.2


def floor_row(points: list[Json]) -> Row:
    """What the cores would give with only the Huffman decoding that the crops need."""
    floors = [CORES * 1e6 / point["stages"][1]["parts_us"]["entropy decoding"] for point in points]
    share = statistics.median(
        rate_of(point) / floor for point, floor in zip(points, floors, strict=True)
    )
    measured = f"{statistics.median(floors):.0f} img/s, of which Funnel reaches {share:.0%}"
    return Row("  Entropy decoding alone", measured, "none", None)


def rows_for(bench: Bench, case: Case, pytorch: Ask, dali: Ask | None) -> list[Row]:
    points = []

    def funnel() -> float:
        points.append(funnel_point(bench, case, CONFIG))
        return rate_of(points[-1])

    def dataloader(decoder: str) -> float:
        return float(pytorch(request(case) | {"task": "rate", "decoder": decoder})["rate"])

    loaders: Loaders = {
        PLAIN: lambda: dataloader("pillow"),
        TRANSFORM: lambda: dataloader("funnel"),
        TORCHVISION: lambda: dataloader("torchvision"),
        FUNNEL: funnel,
    }
    if dali:
        loaders[DALI] = lambda: dali(request(case) | {"training": True})["rate"]
    median, rows = race(case, loaders)
    ratio = median[TRANSFORM] / median[PLAIN]
    figures = pytorch({"task": "fidelity", "folder": str(case.folder), "side": case.side})["psnr"]
    mean, below = statistics.mean(figures), sum(figure < FAITHFUL_PSNR for figure in figures)
    return [
        *rows,
        Row(
            f"  The transform ÷ {PLAIN}",
            f"{ratio:.2f}",
            f">= {TRANSFORM_TIMES_PILLOW}",
            ratio >= TRANSFORM_TIMES_PILLOW,
        ),
        floor_row(points),
        Row(
            f"  PSNR against Pillow, of {len(figures)} crops",
            f"mean {mean:.1f} dB, worst {min(figures):.1f}, {below} too low",
            f">= {FAITHFUL_PSNR} dB, each",
            below == 0,
        ),
    ]


def against_peers(bench: Bench) -> list[Row]:
    dense = bench.scratch / "photos-500x375-q96"
    folders = [dense, bench.photos.with_name("photos-512"), bench.photos]
    cases = [Case(folder, 224, TIMES_DATALOADER, TIMES_BEST_PEER) for folder in folders]
    script, packages = USER_CODE / "training_loaders.py", bench.build / "lib/funnel/python"
    with on_two_cores(), peer(bench, script, packages) as pytorch:
        pytorch({"task": "copy", "folder": str(bench.photos), "copy": str(dense)})
        return run_cases(bench, cases, pytorch, rows_for)
