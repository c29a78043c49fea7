"""What a visitor gives to work on: an upload or an example, and how to read it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import eval as evaluator
from nlp import Columns
from rnnkit import InputError

SAMPLES = Path(evaluator.__file__).with_name("samples")
TEXT_FIELDS = ("a", "b", "label", "text", "answer")
SERIES_FIELDS = ("target", "date", "id", "season", "day_first")


@dataclass(frozen=True)
class Given:
    source: Path | str  # a file, or the name of a table that comes installed
    columns: Columns = field(default_factory=Columns)
    layout: dict[str, Any] = field(default_factory=dict)
    encoding: str | None = None

    @property
    def name(self) -> str:
        return Path(self.source).name

    def read_as(self, options: dict[str, Any] | None) -> Given:
        """With the options of a form or an API call. An empty one is left to be recognised."""
        if not isinstance(options := options or {}, dict):
            raise InputError("The options must be a dictionary.")
        known = (*TEXT_FIELDS, *SERIES_FIELDS, "encoding")
        if unknown := [name for name in options if name not in known]:
            raise InputError(
                "There is no option {unknown!r:.40}. Use: {names}.",
                unknown=unknown[0],
                names=", ".join(known),
            )
        typed = {k: str(v).strip()[:200] for k, v in options.items() if v not in (None, "")}
        layout: dict[str, Any] = {k: v for k, v in typed.items() if k in SERIES_FIELDS and v}
        if "season" in layout:
            if not layout["season"].isdecimal():
                raise InputError("The season must be a whole number of steps.")
            layout["season"] = int(layout["season"])
        if "day_first" in layout:
            layout["day_first"] = layout["day_first"].lower() == "true"
        columns = Columns(**{k: v for k, v in typed.items() if k in TEXT_FIELDS and v})
        encoding = typed.get("encoding") or None
        return replace(self, columns=columns, layout=self.layout | layout, encoding=encoding)


EXAMPLES = {
    "pairs": Given(SAMPLES / "loan_pairs.tsv"),
    "faq": Given(SAMPLES / "shop_faq.csv"),
    "questions": Given(SAMPLES / "questions.txt"),
    "prose": Given(SAMPLES / "prose.txt"),
    "villages": Given(SAMPLES / "villages.txt"),
    "airline": Given("airline"),
    "weather": Given("seattle", layout={"target": "temp_max"}),
    "rain": Given("seattle", layout={"target": "rain"}),
}
