"""A loop that waits for each batch while the GPU still works on the last, and so loses nothing.

Its GPU step takes about STEP_SECONDS. With --check it only looks for a GPU.
"""

import sys
import time

UNAVAILABLE = 3
STEP_SECONDS = 0.04
STEPS = 200


class SlowItems:
    def __len__(self) -> int:
        return STEPS

    def __getitem__(self, index: int) -> int:
        time.sleep(0.75 * STEP_SECONDS)
        return index


def main() -> int:
    try:
        import torch
    except ImportError as error:
        print(error, file=sys.stderr)
        return UNAVAILABLE
    if not torch.cuda.is_available():
        print("PyTorch sees no GPU", file=sys.stderr)
        return UNAVAILABLE
    if "--check" in sys.argv:
        return 0

    matrix = torch.randn(4096, 4096, device="cuda")
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    # The first turns bring the clocks up.
    for _ in range(5):
        start.record()
        for _ in range(20):
            matrix @ matrix
        end.record()
        end.synchronize()
    repeats = max(round(STEP_SECONDS / (start.elapsed_time(end) / 20_000)), 1)
    for _ in torch.utils.data.DataLoader(SlowItems()):
        torch.cuda.synchronize()
        for _ in range(repeats):
            matrix @ matrix
    return 0


if __name__ == "__main__":
    sys.exit(main())
