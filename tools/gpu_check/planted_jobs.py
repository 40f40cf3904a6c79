"""Loops whose GPU is idle for a known reason: planted_jobs.py sync|launches|healthy [fixed|timed].

With "fixed" or "timed" it prints its own time for a step, with or without the fix, and the line
that is at fault.
"""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path
from typing import Any

import torch

TIMED_STEPS = 40
HOST_SECONDS = 0.012


def products_for(seconds: float, matrix: Any) -> int:
    # The first turns bring the clocks up.
    for _ in range(5):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(20):
            matrix @ matrix
        torch.cuda.synchronize()
    return max(round(20 * seconds / (time.perf_counter() - start)), 1)


def compute(matrix: Any, products: int) -> Any:
    for _ in range(products):
        product = matrix @ matrix
    return product[0, 0]


def update_average(averages: list[Any], weights: list[Any], is_fixed: bool) -> None:
    if is_fixed:
        torch._foreach_lerp_(averages, weights, 0.01)
        return
    for index, average in enumerate(averages):
        average.mul_(0.99).add_(weights[index].mul(0.01))  # at fault: launches


def main(fault: str, mode: str = "") -> None:
    matrix = torch.randn(4096, 4096, device="cuda")
    products = products_for(0.008 if fault == "launches" else 0.02, matrix)
    weights = [torch.randn(64, device="cuda") for _ in range(2000)]
    averages = [weight.clone() for weight in weights]
    start = 0.0
    for step, _ in enumerate(torch.utils.data.DataLoader(range(100_000))):
        if mode and step in (TIMED_STEPS // 4, TIMED_STEPS // 4 + TIMED_STEPS):
            torch.cuda.synchronize()
            if start:
                break
            start = time.perf_counter()
        loss = compute(matrix, products)
        if fault == "sync" and mode != "fixed":
            loss.item()  # at fault: sync
        if fault == "launches":
            update_average(averages, weights, mode == "fixed")
        else:
            time.sleep(HOST_SECONDS)
    seconds = (time.perf_counter() - start) / TIMED_STEPS
    lines = enumerate(Path(__file__).read_text().splitlines(), 1)
    line = next((number for number, text in lines if text.endswith(f"fault: {fault}")), None)
    print(json.dumps({"step_seconds": seconds, "line": line}))


if __name__ == "__main__":
    main(*sys.argv[1:])
