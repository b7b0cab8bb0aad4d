"""What is to run, and what ran."""

import json
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from html import escape
from typing import Any

from . import _core


@dataclass(frozen=True, repr=False)
class Plan:
    """How a job is fitted to a device. It prints as a table, and a notebook shows it as one."""

    job: str
    """The job and its shape."""
    device: str
    variant: str
    choices: list[dict[str, str]]
    """Each decision's `name`, `value` and `reason`."""
    kernels: list[dict[str, Any]]
    """Each `kernel` with its largest `grid`, its `units` and its `shared_bytes`."""
    allocations: list[dict[str, Any]]
    """Each buffer's `name`, `bytes` and `copies`."""
    peak_bytes: int
    budget_bytes: int
    rows: list[list[str]]
    """The rows of the table: what, its value, and why."""
    text: str
    notes: list[str] = field(default_factory=list)
    """Why it is for this device."""

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        rows = [*self.rows, *(["note", "", note] for note in self.notes)]
        cells = ("".join(f'<td style="text-align:left">{escape(cell)}</td>' for cell in row) for row in rows)
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        return f"<table><caption>{escape(self.job)}<br>on {escape(self.device)}</caption>{body}</table>"


def plan_of(figures: dict[str, Any], rows: list[list[str]], text: str) -> Plan:
    known = {each.name: figures[each.name] for each in fields(Plan) if each.name in figures}
    return Plan(**known, rows=rows, text=text)


class Report:
    """What really ran. It exists only once the device has finished without error."""

    backend: str
    """`cuda`, `wgpu` or `cpu`."""
    adapter: str
    """The processor's name."""
    hardware: bool
    """Whether that is a real GPU."""
    profile: str | None
    """The device that it stood in for."""
    variant: str
    seconds: float
    compile_seconds: float
    transfer_seconds: float
    peak_bytes: int
    launches: int
    notes: list[str]
    """Why this backend ran, and anything unusual about the input."""
    plan: Plan
    text: str

    def __init__(self, ran: _core.Ran) -> None:
        self._ran = ran

    def _described(self) -> dict[str, Any]:
        """Most reports are never read, so their attributes are made when one is first wanted."""
        if (ran := self.__dict__.get("_ran")) is not None:
            (figures, text), plan = json.loads(ran.describe())
            self.__dict__.update(figures, text=text, plan=plan_of(*plan), _ran=None)
        return self.__dict__

    def __getattr__(self, name: str) -> Any:
        try:
            return self._described()[name]
        except KeyError:
            raise AttributeError(f"a report has no {name}") from None

    def __getstate__(self) -> dict[str, Any]:
        return self._described()

    def __repr__(self) -> str:
        return self.text


_last: ContextVar[Report | None] = ContextVar("tilewright.report", default=None)


def recorded(ran: _core.Ran) -> Report:
    report = Report(ran)
    _last.set(report)
    return report


def last_report() -> Report:
    """The report of the last job that this thread finished."""
    if (report := _last.get()) is None:
        raise LookupError("this thread has finished no job yet")
    return report
