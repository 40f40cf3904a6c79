"""What the program found. Attributes follow the keys of its JSON."""

from __future__ import annotations

import base64
import html
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .program import BadInput, call, operand


def wrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return Record(value)
    return [wrapped(each) for each in value] if isinstance(value, list) else value


def frame_of(rows: list[dict[str, Any]]) -> Any:
    import pandas

    return pandas.json_normalize(rows)


def write_report(result: str, report: str) -> None:
    done = call(["report", result, "-o", report])
    if done.status != 0:
        raise done.error()


class Record:
    """A JSON object. A key that is no Python name is reached as record["decode.scaled"]."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._fields:
            raise AttributeError(f"there is no key {key!r}")
        return self[key]

    def __getitem__(self, key: str) -> Any:
        return wrapped(self._fields[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self._fields == other._fields

    def __repr__(self) -> str:
        return repr(self._fields)

    def to_dict(self) -> dict[str, Any]:
        return self._fields


class Saved(Record):
    """One that the program can read again."""

    def __init__(self, fields: dict[str, Any], content: bytes, text: str) -> None:
        super().__init__(fields)
        self._content, self._text = content, text

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the JSON, exactly as the program did. It replaces only a file of its own kind."""
        if Path(path).is_file() and Path(path).stat().st_size and not self._is_like(path):
            raise BadInput(
                f"{path} exists, and is not a {type(self).__name__} of Funnel's. "
                "Choose another name, or delete it."
            )
        Path(path).write_bytes(self._content)

    def _is_like(self, path: str | os.PathLike[str]) -> bool:
        try:
            return isinstance(load(Path(path).absolute()), type(self))
        except BadInput:
            return False

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes an .html, .md, .csv or .svg file, as funnel report does."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "result.json"))
            write_report(f"{folder}/result.json", operand(path))

    def __repr__(self) -> str:
        return self._text


class Result(Saved):
    """Of run or advise. Its keys are those under "funnel" in the file."""

    def to_pandas(self) -> Any:
        """A row for each point: its settings, its rate, its bottleneck and each stage's time."""
        rows = []
        for point in self._fields["points"]:
            measured, bottleneck = point.get("measured") or {}, point.get("bottleneck") or {}
            rows.append(
                {
                    **point["params"],
                    "status": point["status"],
                    **{key: measured.get(key) for key in ("items_per_second", "low", "high")},
                    "predicted": (point.get("predicted") or {}).get("items_per_second"),
                    "bottleneck": bottleneck.get("stage"),
                    **{key: bottleneck.get(key) for key in ("resource", "emulated")},
                    **{
                        f"{each['name']}.wall_us": each.get("wall_us")
                        for each in point.get("stages", [])
                    },
                }
            )
        return frame_of(rows)

    def _repr_html_(self) -> str:
        text = f"<pre>{html.escape(self._text)}</pre>"
        with tempfile.TemporaryDirectory() as folder:
            try:
                self.report(file := Path(folder, "funnel.svg"))
            except BadInput:  # no point was measured
                return text
            # As an image, its styles cannot leak into the notebook.
            picture = base64.b64encode(file.read_bytes()).decode()
        return f'<img alt="The funnel" src="data:image/svg+xml;base64,{picture}">{text}'


class Diagnosis(Saved):
    """Of watch."""

    def to_pandas(self) -> Any:
        """A row for each period of the timeline."""
        return frame_of(self._fields["timeline"])


class Comparison(Record):
    def __init__(self, fields: dict[str, Any], text: str) -> None:
        super().__init__(fields)
        self._text = text

    def __repr__(self) -> str:
        return self._text

    def to_pandas(self) -> Any:
        """A row for each point that a result shares with the base."""
        return frame_of(
            [
                {"label": comparison["label"], **point}
                for comparison in self._fields["comparisons"]
                for point in comparison["points"]
            ]
        )


def saved_file(wanted: Path, output: str) -> Path:
    """The program takes another name if the job wrote at the wanted one."""
    named = Path(output.rpartition("\nSaved ")[2].partition("\n")[0])
    # A name that cannot be printed comes back changed.
    return named if named.is_file() else wanted


def read(path: str | os.PathLike[str], text: str) -> Result | Diagnosis:
    content = Path(path).read_bytes()
    document = json.loads(content)
    if "timeline" in document:
        return Diagnosis(document, content, text)
    if "funnel" not in document:
        raise BadInput(f"{path} has benchmarks, but is not a result of Funnel's")
    return Result(document["funnel"], content, text)


def load(path: str | os.PathLike[str]) -> Result | Diagnosis:
    """Opens a file that run, advise or watch saved."""
    # The program is the judge of what is a sound file.
    with tempfile.TemporaryDirectory() as folder:
        file = operand(Path(path).expanduser())
        write_report(file, f"{folder}/report.md")
        return read(file, Path(folder, "report.md").read_text(encoding="utf-8"))
