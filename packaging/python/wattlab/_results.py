"""What the calls give back."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _display
from ._command import Error, Json
from ._experiment import Experiment


class Run:
    """One checked launch. It is true if the kernel ran and nothing is wrong with its answer."""

    def __init__(self, experiment: Experiment, answer: Json, may_measure: bool) -> None:
        self._experiment = experiment
        self._source_time = os.stat(experiment.source).st_mtime_ns
        self._may_measure = may_measure
        #: What `wattlab run --json` prints.
        self.json = answer
        #: "ok", "mismatch", "fault" or "timeout".
        self.status: str = answer["status"]
        self.ok = self.status == "ok"
        #: Such as "matches, sanitized".
        self.verdict: str = answer["verdict"]
        self.device: str = answer["device"]
        self.diagnostics: list[Json] = answer["diagnostics"]
        self.printed: str = answer["printed"]
        self.compile_ms: float = (answer["compile_ms"] or 0.0) + experiment.compile_ms
        self.first_launch_ms: float | None = answer["first_launch_ms"]
        answer["compile_ms"] = self.compile_ms
        #: Every buffer and result after the launch. bf16 and FP8 come as float32.
        self.outputs: dict[str, NDArray[Any]] = {}
        for output in answer["outputs"]:
            if file := output.pop("file", None):
                buffer, layout = np.load(file), experiment.layouts.get(output["name"])
                self.outputs[output["name"]] = layout.view(buffer) if layout else buffer
                os.remove(file)

    @property
    def time_ms(self) -> float | None:
        """The median time of a launch. The first use measures it."""
        return self._figure("time_ms", "median")

    @property
    def energy_mj(self) -> float | None:
        """The energy of a launch, where there is a sensor. The first use measures it."""
        return self._figure("energy_mj", "per_launch")

    def _figure(self, key: str, part: str) -> float | None:
        if self.ok and self._may_measure:
            if os.stat(self._experiment.source).st_mtime_ns != self._source_time:
                raise Error(f"{self._experiment.source} has changed since this run; run it again")
            measured = self._experiment.call("run", measure=True, sanitize=False)
            self._may_measure = False
            self.json.update({name: measured[name] for name in ("time_ms", "energy_mj", "caveats")})
            self.json["lines"] = measured["lines"]
        return float(self.json[key][part]) if self.ok and self.json[key] else None

    def check(self) -> Run:
        """Raises AssertionError with the whole report unless the run is ok."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(str(self))
        return self

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes an experiment that the window opens, with its arrays in a folder beside it.

        A path that does not end in .toml is a folder to put it in. Gives the experiment's path.
        """
        file = Path(path).absolute()
        if file.suffix.lower() != ".toml":
            file /= "experiment.toml"
        self._experiment.call("save", scratch=str(self._experiment.folder.parent), to=str(file))
        if self._experiment.python:
            # The lines between the functions were only there to keep their numbers.
            copy = file.with_name(f"{file.stem}_files") / Path(self._experiment.source).name
            copy.write_bytes(re.sub(rb"\n{4,}", b"\n\n\n", copy.read_bytes()))
        return file

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<Run {': '.join(filter(None, [self.verdict, self.json['complaint']]))}>"

    def __str__(self) -> str:
        lines = [f"  {label:<14} {text}" for label, text in self.json["lines"]]
        return "\n".join([self.json["headline"], *lines, self.json["messages"]]).rstrip()

    def _repr_html_(self) -> str:
        self._figure("time_ms", "median")
        rows = _display.html_rows(map(escape, line) for line in self.json["lines"])
        return _display.html_card(self.json["headline"], self.ok, rows, self.json["messages"])


class Study:
    """Several runs side by side. It is true if all of them are ok."""

    def __init__(self, answer: Json, rows: list[Json], headline: str) -> None:
        #: What the command's `--json` prints.
        self.json = answer
        self.status: str = answer["status"]
        self.ok = self.status == "ok"
        self._rows = rows
        self._headline = headline
        notes = [f"note: {note}" for note in answer.get("notes") or []]
        self._messages = "\n".join([*notes, answer["messages"]]).strip()

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n".join([self._headline, _display.text_table(self._rows), self._messages]).rstrip()

    def _repr_html_(self) -> str:
        table = _display.html_table(self._rows)
        return _display.html_card(self._headline, self.ok, table, self._messages)


class Sweep(Study):
    def __init__(self, answer: Json) -> None:
        #: A flat dict for each point: the swept parameters, the status and the figures.
        self.points: list[Json] = [
            {**one["params"], "status": one["status"], **one["figures"], "remark": one["remark"]}
            for one in answer.get("points", [])
        ]
        best = [answer.get(key) for key in ("fastest", "thriftiest")]
        #: These are points, or None where none was ranked.
        self.fastest, self.lowest_energy = (None if i is None else self.points[i] for i in best)
        super().__init__(answer, self.points, f"{len(self.points)} points on {answer['device']}")


class Comparison(Study):
    def __init__(self, answer: Json) -> None:
        #: A flat dict for each kernel. The ratios are to the baseline, with `finding` saying
        #: whether the difference in time is clear.
        self.kernels: list[Json] = [
            {
                **{key: one[key] for key in ("name", "status", "verdict")},
                **one["figures"],
                "time_ratio": (one["time_ratio"] or {}).get("value"),
                "energy_ratio": (one["energy_ratio"] or {}).get("value"),
                "finding": (one["time_ratio"] or {}).get("finding"),
                "remark": one["remark"] or one["not_compared"],
            }
            for one in answer.get("kernels", [])
        ]
        notes = (note for one in answer.get("kernels", []) for note in one["notes"])
        answer["notes"] = list(dict.fromkeys(notes))
        subject = f"{len(self.kernels)} kernels" if self.kernels else "Nothing was compared"
        super().__init__(answer, self.kernels, f"{subject}: {answer['status']}")


@dataclass(frozen=True)
class Session:
    """A recording. `pandas.DataFrame` takes `samples`, `runs` and `phases` as they are."""

    #: One for each reading of each device.
    samples: list[Json] = field(repr=False)
    #: One for each run, point of a sweep, kernel of a comparison and program.
    runs: list[Json] = field(repr=False)
    #: One for each phase of each program on each device.
    phases: list[Json] = field(repr=False)
    #: All that `wattlab export` gives as JSON of everything but the samples.
    events: list[Json] = field(repr=False)

    def __repr__(self) -> str:
        return f"<Session of {len(self.samples)} samples and {len(self.runs)} runs>"

    def _repr_html_(self) -> str:
        tables = "".join(
            _display.html_table(rows[:50]) for rows in (self.runs, self.phases) if rows
        )
        return _display.html_card(repr(self)[1:-1], True, tables, "")
