"""A dataset in which 1 item in 50 takes 100 ms of CPU time, and the others 1 ms.

As a program, it prints the rate of a plain pool of processes: rare_items.py WORKERS SECONDS
"""

import multiprocessing
import sys
import time


class RareItems:
    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> list[int]:
        end = time.process_time() + (0.1 if index % 50 == 0 else 0.001)
        while time.process_time() < end:
            pass
        return [1]


def count_items(first_index: int, start: float, end: float) -> int:
    """In order, so that exactly 1 in 50 is slow."""
    dataset, index, count = RareItems(), first_index, 0
    while (now := time.monotonic()) < end:
        count += now >= start
        dataset[index]
        index += 1
    return count


def main() -> None:
    workers, seconds = int(sys.argv[1]), float(sys.argv[2])
    start = time.monotonic() + 2
    jobs = [(50 * worker // workers, start, start + seconds) for worker in range(workers)]
    with multiprocessing.Pool(workers) as pool:
        print(sum(pool.starmap(count_items, jobs, chunksize=1)) / seconds)


if __name__ == "__main__":
    main()
