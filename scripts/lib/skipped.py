"""Says what the last run of CTest skipped, and why.

CTest counts a file of pytest's as passed even if most of its cases were skipped, so this reads
what the tests printed.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

TEST = re.compile(r"^\d+/\d+ Test: (.*)$", re.MULTILINE)
PYTEST_SKIP = re.compile(r"^SKIPPED \[(\d+)\] .*?\.py(?::\d+)?: (.*)$", re.MULTILINE)
GTEST_SKIP = re.compile(r"^.*:\d+: Skipped\n(.*)$", re.MULTILINE)


def skips_by_test(log: str) -> dict[str, list[str]]:
    """Each test that ran, with a reason for each of its cases that did not."""
    _, *parts = TEST.split(log)
    return {
        name: GTEST_SKIP.findall(output)
        + [reason for count, reason in PYTEST_SKIP.findall(output) for _ in range(int(count))]
        for name, output in zip(parts[::2], parts[1::2], strict=True)
    }


def summary(skips: dict[str, list[str]]) -> str:
    by_reason = defaultdict(list)
    for name, reasons in skips.items():
        for reason in reasons:
            by_reason[reason].append(name.removeprefix("e2e.").partition(".")[0])
    lines = ["Skipped cases:" if by_reason else "Nothing was skipped."]
    for reason, names in sorted(by_reason.items(), key=lambda entry: -len(entry[1])):
        lines.append(f"{len(names):5}  {reason} ({', '.join(sorted(set(names)))})")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument(
        "--whole", action="store_true", help="print a regex of the e2e files that skipped nothing"
    )
    arguments = parser.parse_args()
    log = arguments.build / "Testing/Temporary/LastTest.log"
    skips = skips_by_test(log.read_text(errors="replace"))
    if arguments.whole:
        whole = [name for name in skips if name.startswith("e2e.") and not skips[name]]
        print(f"^({'|'.join(whole)})$")
    else:
        print(summary(skips))


if __name__ == "__main__":
    main()
