"""The command-line options that say how to read a table of series."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Option

from timeseries.settings import Layout

Horizon = Annotated[int | None, Option(help="Steps to forecast.", show_default="a trained model's")]
Cuts = Annotated[int | None, Option(help="Points to forecast from; up to 30 if unset.")]
Target = Annotated[list[str] | None, Option(help="A column to forecast.", show_default="all")]
Date = Annotated[str | None, Option(help="The date column.")]
Ids = Annotated[list[str] | None, Option(help="A column that tells the series apart.")]
Season = Annotated[list[int] | None, Option(help="The period in steps; twice for two, 1 for none.")]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
]
Signed = Annotated[bool | None, Option("--signed/--unsigned", help="May a forecast be below zero?")]
Missing = Annotated[list[float] | None, Option(help="A number that stands for no value.")]


def layout_of(arguments: dict[str, Any]) -> dict[str, Any]:
    """Of a command's arguments, those that were given and say how to read the table."""
    return {
        name: arguments[name]
        for name in Layout.__annotations__
        if arguments[name] not in (None, [])
    }
