"""Whether Funnel's transforms keep torchvision's pixels, and a pretrained model's answers."""

from suite.bench import Bench, Json, Row
from suite.fast_loader import FAITHFUL_PSNR, LEAST_PSNR, USER_CODE
from suite.peer import peer

LEAST_AGREEMENT = 0.99


def rows_for(title: str, answer: Json, scaled: bool) -> list[Row]:
    worst, least = min(answer["psnr"]), LEAST_PSNR if scaled else FAITHFUL_PSNR
    count = len(answer["psnr"])
    agreement = answer["same_class"] / count
    return [
        Row(f"{title}: the worst of {count}", f"{worst:.1f} dB", f">= {least} dB", worst >= least),
        Row(
            "  The same top class",
            f"{agreement:.1%}",
            "none" if scaled else f">= {LEAST_AGREEMENT:.0%}",
            None if scaled else agreement >= LEAST_AGREEMENT,
        ),
    ]


def against_torchvision(bench: Bench) -> list[Row]:
    folder = bench.photos.with_name("photos-512")
    if not folder.is_dir():
        return [Row("Fidelity", f"{folder} is not a folder", "runs", False)]
    rows = []
    with peer(bench, USER_CODE / "top_classes.py", bench.build / "lib/funnel/python") as ask:
        for transform in ("DecodeRandomCrop", "DecodeCenterCrop"):
            for side in (224, 112):
                answers = ask({"folder": str(folder), "transform": transform, "side": side})
                rows += rows_for(f"{transform} to {side}", answers["default"], scaled=False)
                rows += rows_for(f"{transform} to {side}, scaled", answers["scaled"], scaled=True)
    return rows
