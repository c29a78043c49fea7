"""The frequency of a table's dates: how many steps lie between two, and which come next."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rnnkit.messages import Message

_MINUTE, _DAY = 60_000, 86_400_000  # in milliseconds, the unit of every stamp here
_WEEK, _MONTH = 7 * _DAY, 30.436875 * _DAY
STAMP = "datetime64[ms]"
_NAMES = {
    ("count", 1): Message("numbered"),
    ("month", 1): Message("monthly"),
    ("month", 3): Message("quarterly"),
    ("month", 12): Message("yearly"),
    ("time", 60 * _MINUTE): Message("hourly"),
    ("time", _DAY): Message("daily"),
    ("time", _WEEK): Message("weekly"),
}


@dataclass(frozen=True)
class Calendar:
    """Stamps are int64: plain numbers for the `count` unit, and otherwise milliseconds."""

    unit: Literal["count", "month", "half-month", "time"]
    step: int  # for half-months, the day on which the second starts
    month_end: Literal["", "day", "weekday"] = ""
    slots: tuple[int, ...] = ()  # where a week has steps off, those that it has
    holidays: tuple[str, ...] = ()  # days of the year, as MM-DD, that are always off

    @classmethod
    def of(cls, stamps: np.ndarray, gaps: np.ndarray, dated: bool) -> Calendar:
        """From a table's distinct stamps, and the positive gaps between a series' neighbours."""
        sizes, counts = np.unique(gaps if len(gaps) else [_DAY if dated else 1], return_counts=True)
        step = int(sizes[counts >= 0.3 * counts.max()][0])
        if not dated:
            return cls("count", step)
        days = pd.DatetimeIndex(stamps.astype(STAMP))
        if 12 * _DAY < step < 18 * _DAY and set(days.day) in ({1, 15}, {1, 16}):
            return cls("half-month", int(days.day.max()))
        if step >= 28 * _DAY and (step % _WEEK or counts.max() < 0.9 * counts.sum()):
            months = round(step / _MONTH)
            if days.is_month_end.all():
                return cls("month", months, "day")
            trading = (days.days_in_month - days.day < 5).all() and days.day.nunique() > 1
            return cls("month", months, "weekday" if trading else "")
        slots, used = np.unique(stamps % _WEEK // step, return_counts=True)
        slots = slots[used > 0.15 * used.max()]  # one Saturday does not make a six-day week
        weeks = (np.ptp(stamps) + step) / _WEEK
        if (
            _DAY % step
            or weeks < 1.7
            or len(slots) == _WEEK // step
            or len(stamps) < 0.7 * weeks * len(slots)
        ):
            return cls("time", step)
        return cls(
            "time",
            step,
            slots=tuple(slots.tolist()),
            holidays=_holidays(days) if step == _DAY else (),
        )

    @property
    def name(self) -> str:
        """A trained model stores this text, and asks the same of each table that it is given."""
        if self.unit == "half-month":
            return Message("twice monthly")
        if (self.unit, self.step) in _NAMES:
            name = _NAMES[self.unit, self.step]
        elif self.unit == "month":
            name = Message("every {step} months", step=self.step)
        elif self.unit == "count":
            name = Message("every {step} numbers", step=self.step)
        elif self.step > _DAY:
            name = Message("every {step:g} days", step=self.step / _DAY)
        else:
            name = Message("every {step:g} minutes", step=self.step / _MINUTE)
        return Message("{frequency}, in working time", frequency=name) if self.slots else name

    @property
    def periods(self) -> tuple[int, int] | None:
        """The two seasons that such data usually has, 1 standing for none; None if unknown."""
        if self.unit == "count":
            return None
        if self.unit == "half-month":
            return 24, 1
        if self.unit == "month":
            return (1 if 12 % self.step else 12 // self.step), 1
        week = len(self.slots) or _WEEK // self.step
        if self.step > _DAY:
            return max(1, round(365 * _DAY / self.step)), 1
        if self.step == _DAY:
            return week, round(week * 365 / 7)
        if self.step < _MINUTE or _DAY % self.step:
            return None
        return len({slot * self.step % _DAY for slot in self.slots}) or _DAY // self.step, week

    def _ordinal(self, stamps: np.ndarray) -> np.ndarray:
        if self.unit == "month":  # by days gone by, as a period may end just across a month's edge
            return stamps / _MONTH / self.step
        if self.unit == "half-month":
            dates = stamps.astype(STAMP)
            month = dates.astype("datetime64[M]")
            return 2 * month.astype(np.int64) + (
                (dates - month).astype(np.int64) // _DAY + 1 >= self.step
            )
        if self.slots:
            return stamps // _WEEK * len(self.slots) + np.searchsorted(
                self.slots, stamps % _WEEK // self.step
            )
        return stamps / self.step

    def steps(self, since: np.ndarray, until: np.ndarray) -> np.ndarray:
        return np.floor(self._ordinal(until) - self._ordinal(since) + 0.5).astype(np.int64)

    def shifted(self, stamps: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The stamps that lie `steps` on the grid from `stamps`; the two broadcast."""
        if self.slots:
            week, slot = np.divmod(self._ordinal(stamps) + steps, len(self.slots))
            return week * _WEEK + np.array(self.slots)[slot] * self.step + stamps % self.step
        if self.unit == "half-month":
            month, half = np.divmod(self._ordinal(stamps) + steps, 2)
            return (
                month.astype("datetime64[M]").astype(STAMP).astype(np.int64)
                + half * (self.step - 1) * _DAY
            )
        if self.unit != "month":
            return stamps + steps * self.step
        dates = stamps.astype(STAMP)
        start_month = dates.astype("datetime64[M]")
        month = start_month + steps * self.step
        last = (month + 1).astype("datetime64[D]") - 1
        if self.month_end:
            last = (
                np.busday_offset(last, 0, roll="backward") if self.month_end == "weekday" else last
            )
            return last.astype(STAMP).astype(np.int64) + stamps % _DAY
        return np.minimum(
            (month + (dates - start_month)).astype(np.int64),
            last.astype(STAMP).astype(np.int64) + stamps % _DAY,
        )

    def following(self, stamps: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The next `horizon` stamps after each, holidays apart, and how many steps on each is."""
        spare = len(self.holidays) * (1 + horizon // 200)
        steps = np.tile(np.arange(1, horizon + spare + 1), (len(stamps), 1))
        later = self.shifted(stamps[:, None], steps)
        if not spare:
            return later, steps
        days = pd.DatetimeIndex(later.ravel().astype(STAMP))
        off = np.isin(
            days.month * 100 + days.day, [int(day.replace("-", "")) for day in self.holidays]
        )
        working = np.argsort(off.reshape(later.shape), axis=1, kind="stable")[:, :horizon]
        return np.take_along_axis(later, working, 1), working + 1

    def dates(self, stamps: np.ndarray) -> np.ndarray:
        return stamps if self.unit == "count" else stamps.astype(STAMP).astype("datetime64[us]")


def _holidays(days: pd.DatetimeIndex) -> tuple[str, ...]:
    """Days of the year that have been off each time they fell on a working day, twice or more."""
    recent = pd.date_range(max(days[0], days[-1] - pd.Timedelta(days=6 * 365)), days[-1])
    recent = recent[recent.day_of_week.isin(days.day_of_week)]
    present = (
        pd.Series(recent.normalize().isin(days.normalize()))
        .groupby(recent.strftime("%m-%d"))
        .agg(["sum", "size"])
    )
    return tuple(present.index[(present["sum"] == 0) & (present["size"] >= 2)])
