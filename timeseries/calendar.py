"""The frequency of a table's dates: how many steps lie between two, and which come next."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rnnkit.messages import Message

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000  # in milliseconds, the unit of a stamp
WEEK, MONTH = 7 * DAY, 30.436875 * DAY
STAMP = "datetime64[ms]"
_NAMES = {
    ("count", 1): Message("numbered"),
    ("month", 1): Message("monthly"),
    ("month", 3): Message("quarterly"),
    ("month", 12): Message("yearly"),
    ("time", HOUR): Message("hourly"),
    ("time", DAY): Message("daily"),
    ("time", WEEK): Message("weekly"),
}


@dataclass(frozen=True)
class Calendar:
    """A grid of dates. It works on stamps: milliseconds since 1970, or for `count` any integers."""

    unit: Literal["count", "month", "half-month", "time"]
    step: int  # in numbers, months or milliseconds; for half-months, the second's first day
    month_end: Literal["", "day", "weekday"] = ""
    slots: tuple[int, ...] = ()  # the working steps of a week; empty if all of them are
    holidays: tuple[str, ...] = ()  # days of the year, as MM-DD, that are always off

    @classmethod
    def of(cls, stamps: np.ndarray, gaps: np.ndarray, dated: bool) -> Calendar:
        """From a table's distinct stamps, and the positive gaps between a series' neighbours."""
        sizes, counts = np.unique(gaps if len(gaps) else [DAY if dated else 1], return_counts=True)
        step = int(sizes[counts >= 0.3 * counts.max()][0])
        if not dated:
            return cls("count", step)
        days = pd.DatetimeIndex(stamps.astype(STAMP))
        if 12 * DAY < step < 18 * DAY and set(days.day) in ({1, 15}, {1, 16}):
            return cls("half-month", int(days.day.max()))
        if step >= 28 * DAY and (step % WEEK or counts.max() < 0.9 * counts.sum()):
            months = round(step / MONTH)
            if days.is_month_end.all():
                return cls("month", months, "day")
            trading = (days.days_in_month - days.day < 5).all() and days.day.nunique() > 1
            return cls("month", months, "weekday" if trading else "")
        slots, uses = np.unique(stamps % WEEK // step, return_counts=True)
        slots = slots[uses > 0.15 * uses.max()]  # one Saturday does not make a six-day week
        weeks = (np.ptp(stamps) + step) / WEEK
        too_sparse = weeks < 1.7 or len(stamps) < 0.7 * weeks * len(slots)
        if DAY % step or too_sparse or len(slots) == WEEK // step:
            return cls("time", step)
        holidays = _holidays(days) if step == DAY else ()
        return cls("time", step, slots=tuple(slots.tolist()), holidays=holidays)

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
        elif self.step > DAY:
            name = Message("every {step:g} days", step=self.step / DAY)
        else:
            name = Message("every {step:g} minutes", step=self.step / MINUTE)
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
        week = len(self.slots) or WEEK // self.step
        if self.step > DAY:
            return max(1, round(365 * DAY / self.step)), 1
        if self.step == DAY:
            return week, round(week * 365 / 7)
        if self.step < MINUTE or DAY % self.step:
            return None
        return len({slot * self.step % DAY for slot in self.slots}) or DAY // self.step, week

    def steps(self, since: np.ndarray, until: np.ndarray) -> np.ndarray:
        """How many steps lie between two stamps, to the nearest."""
        return np.floor(self._ordinal(until) - self._ordinal(since) + 0.5).astype(np.int64)

    def shifted(self, stamps: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The stamps that lie `steps` on the grid from `stamps`; the two broadcast."""
        if self.slots:
            week, slot = np.divmod(self._ordinal(stamps) + steps, len(self.slots))
            return week * WEEK + np.array(self.slots)[slot] * self.step + stamps % self.step
        if self.unit == "half-month":
            month, half = np.divmod(self._ordinal(stamps) + steps, 2)
            return _as_stamps(month.astype("datetime64[M]")) + half * (self.step - 1) * DAY
        if self.unit != "month":
            return stamps + steps * self.step
        dates = stamps.astype(STAMP)
        start_month = dates.astype("datetime64[M]")
        month = start_month + steps * self.step
        last_day = (month + 1).astype("datetime64[D]") - 1
        if self.month_end == "weekday":
            last_day = np.busday_offset(last_day, 0, roll="backward")
        month_end = _as_stamps(last_day) + stamps % DAY
        if self.month_end:
            return month_end
        return np.minimum(_as_stamps(month + (dates - start_month)), month_end)

    def following(self, stamps: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The next `horizon` stamps after each, holidays apart, and how many steps on each is."""
        spare = len(self.holidays) * (1 + horizon // 200)
        steps = np.tile(np.arange(1, horizon + spare + 1), (len(stamps), 1))
        later = self.shifted(stamps[:, None], steps)
        if not spare:
            return later, steps
        days = pd.DatetimeIndex(later.ravel().astype(STAMP))
        holidays = [int(day.replace("-", "")) for day in self.holidays]
        is_holiday = np.isin(days.month * 100 + days.day, holidays).reshape(later.shape)
        working = np.argsort(is_holiday, axis=1, kind="stable")[:, :horizon]
        return np.take_along_axis(later, working, 1), working + 1

    def dates(self, stamps: np.ndarray) -> np.ndarray:
        return stamps if self.unit == "count" else stamps.astype(STAMP).astype("datetime64[us]")

    def _ordinal(self, stamps: np.ndarray) -> np.ndarray:
        """Each stamp's place on the grid, in steps."""
        if self.unit == "month":  # by days gone by, as a period may end just across a month's edge
            return stamps / MONTH / self.step
        if self.unit == "half-month":
            dates = stamps.astype(STAMP)
            month = dates.astype("datetime64[M]")
            day = (dates - month).astype(np.int64) // DAY + 1
            return 2 * month.astype(np.int64) + (day >= self.step)
        if self.slots:
            slot = np.searchsorted(self.slots, stamps % WEEK // self.step)
            return stamps // WEEK * len(self.slots) + slot
        return stamps / self.step


def _as_stamps(dates: np.ndarray) -> np.ndarray:
    return dates.astype(STAMP).astype(np.int64)


def _holidays(days: pd.DatetimeIndex) -> tuple[str, ...]:
    """Days of the year that have been off each time they fell on a working day, twice or more."""
    recent = pd.date_range(max(days[0], days[-1] - pd.Timedelta(days=6 * 365)), days[-1])
    recent = recent[recent.day_of_week.isin(days.day_of_week)]
    present = pd.Series(recent.normalize().isin(days.normalize()))
    by_day = present.groupby(recent.strftime("%m-%d")).agg(["sum", "size"])
    return tuple(by_day.index[(by_day["sum"] == 0) & (by_day["size"] >= 2)])
