"""run, sweep, compare and open."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Callable, TypeVar, Union

from ._command import Error, Json, command, raise_if_refused
from ._experiment import Experiment
from ._results import Comparison, Run, Session, Study, Sweep

Size = Union[int, str]
Sizes = Union[Size, Sequence[Size]]
Result = TypeVar("Result", bound=Union[Run, Study])


def run(
    source: object,
    *,
    args: Mapping[str, Any] | None = None,
    expect: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    grid: Sizes | Callable[[dict[str, Any]], Any] | None = None,
    block: Sizes | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    device: str | None = None,
    measure: bool | None = None,
    sanitize: bool | None = None,
    profile: bool = False,
    **keys: Any,
) -> Run:
    """Compiles a kernel, launches it once on copies of `args`, and checks it against `expect`.

    `source` is a file, source text or a @triton.jit function. `keys` are further keys of an
    experiment, such as `entry`, `shared_bytes` or `timeout`, or else `language`, `globals`, `arch`,
    `num_warps` or `num_stages`. Left out, `measure` waits until a figure is asked for, and
    `sanitize` is on for a small run on the CPU.

    A mismatch or a fault is a Run. Bad input raises Error.
    """
    keys.update(args=args, expect=expect, params=params, grid=grid, block=block)
    is_observed = bool(sanitize) or profile
    experiment = Experiment(
        source, device or ("cpu" if is_observed else None), rtol=rtol, atol=atol, **keys
    )
    request: Json = {
        "scratch": str(experiment.folder),
        "measure": bool(measure),
        "profile": profile,
    }
    if sanitize is not None:
        request["sanitize"] = sanitize
    return shown(
        Run(experiment, experiment.call("run", **request), measure is None and not is_observed)
    )


def sweep(
    source: object,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    *,
    measure: bool = True,
    sanitize: bool | None = None,
    **keys: Any,
) -> Sweep:
    """Runs a kernel at each combination of the values in `sweep`, and of its `autotune` list.

    A list in `params` is swept too. The other keywords are those of `run`.
    """
    params = dict(keys.pop("params", None) or {})
    lists = [name for name, value in params.items() if isinstance(value, (list, tuple, range))]
    axes = {**{name: params.pop(name) for name in lists}, **(sweep or {})}
    experiment = Experiment(source, params=params, sweep=axes or None, **keys)
    words = ["sweep", experiment.options["file"], f"--state={experiment.folder / 'state'}"]
    words += [] if measure else ["--once"]
    words += [] if sanitize is None else ["--sanitize" if sanitize else "--no-sanitize"]
    return shown(Sweep(study(experiment, words + experiment.flags())))


def compare(*kernels: object, rounds: int | None = None, **keys: Any) -> Comparison:
    """Measures kernels in turns, and sets each against the first.

    A kernel is a source as `run` takes it, or a dict with its `source`, a `name` and the keywords
    in which it differs from the rest. One experiment alone stands for its variants.
    """
    own = [{**keys, **(one if isinstance(one, Mapping) else {"source": one})} for one in kernels]
    names = [one.pop("name", None) for one in own]
    if not own or any("source" not in one for one in own):
        raise Error("compare needs kernels, each with a source")
    experiments = [Experiment(**one) for one in own]
    first = next((one for one in experiments if one.python), experiments[0])
    if any(one.flags() != first.flags() for one in experiments):
        raise Error("the kernels must have one device, and experiment files the same params")
    words = ["compare", *(one.options["file"] for one in experiments), *first.flags()]
    answer = study(first, words + ([f"--rounds={rounds}"] if rounds else []))
    names = [name or experiment.name for name, experiment in zip(names, experiments)]
    for place, (kernel, name) in enumerate(zip(answer.get("kernels", []), names), 1):
        if len(names) > 1:
            kernel["name"] = name if names.count(name) == 1 else f"{name} ({place})"
    return shown(Comparison(answer))


def open(path: str | os.PathLike[str]) -> Session:
    """Reads a .wattlab file."""
    answer = raise_if_refused(command.call({"call": "open", "file": os.path.abspath(path)}))
    headings, *cells = answer["results"]
    results = [dict(zip(headings, row)) for row in cells]
    events = [record for record in answer["records"] if record["kind"] != "sample"]
    samples = [record for record in answer["records"] if record["kind"] == "sample"]
    for sample in samples:
        del sample["kind"]
    phases = [
        {
            "program": event["name"],
            **{key: phase[key] for key in ("name", "count", "time_s", "wall_s")},
            "device": device.get("id"),
            **{key: device.get(key) for key in ("energy_j", "error_j")},
        }
        for event in events
        for phase in event.get("phases", [])
        for device in phase["devices"] or [{}]
    ]
    return Session(samples, [row for row in results if row["kind"] != "phase"], phases, events)


def study(experiment: Experiment, words: list[str]) -> Json:
    done = experiment.call("command", words=[*words, "--json"])
    answer: Json = json.loads(done["output"]) if done["output"] else {"status": "error"}
    answer["messages"] = done["messages"]
    parts = answer.get("points") or answer.get("kernels") or []
    if any(part["status"] != "error" for part in parts):
        return answer
    # Where nothing could run, the fault is not with one of them.
    answer["messages"] = answer["messages"] or (parts[0]["remark"] if parts else "")
    return raise_if_refused(answer)


def shown(result: Result) -> Result:
    """pytest cuts a value short in a failed assertion, but shows all that the test printed."""
    if not result.ok and "PYTEST_CURRENT_TEST" in os.environ:
        print(result, file=sys.stderr)
    return result
