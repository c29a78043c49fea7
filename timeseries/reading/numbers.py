"""Read columns of numbers and of yes/no, and find the numbers that stand for "no value"."""

from __future__ import annotations

import numpy as np
import pandas as pd

_BLANK = {"", *"na n/a #n/a nan none null nil - -- — ? 缺 缺失 无".split()}
_YES, _NO = "yes y true 是 有".split(), "no n false 否".split()
_YES_NO = dict.fromkeys(_YES, "1") | dict.fromkeys(_NO, "0")
_SENTINELS = (-99999, -9999, -999.9, -999, -200, -99.9, -99, 9999, 9999.9, 99999, 999999)
# Numbers that can be read only one way: 1.234,5 or 12,5 or 0,125, but not 1,234.
_DECIMAL_COMMA, _DECIMAL_POINT = (
    rf"-?(?:\d{{1,3}}(?:{group}\d{{3}})+{mark}\d+|\d+{mark}(?:\d\d?|\d{{4,}})|(?:0|\d{{4,}}){mark}\d{{3}})"
    for mark, group in ((",", r"\."), (r"\.", ","))
)


def uses_decimal_comma(frame: pd.DataFrame, otherwise: bool = False) -> bool:
    """By a vote of the cells that can be read only one way, in columns that are mostly numbers."""
    sample = frame.iloc[:: 1 + len(frame) // 500, :40]
    votes = 0
    for name in sample.select_dtypes(exclude=["number", "datetime", "datetimetz", "bool"]):
        cells = _strip_symbols(sample[name])
        if cells.str.fullmatch(r"-?[\d.,]+").mean() > 0.5:
            votes += cells.str.fullmatch(_DECIMAL_COMMA).sum()
            votes -= cells.str.fullmatch(_DECIMAL_POINT).sum()
    return bool(votes > 0) if votes else otherwise


def read_numbers(cells: pd.Series, decimal_comma: bool) -> tuple[np.ndarray, np.ndarray]:
    """The values, and a mask of the cells that hold something other than a number or a blank."""
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(float, na_value=np.nan, copy=True)
        return np.where(np.isinf(values), np.nan, values), np.isinf(values)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    values = np.array(pd.to_numeric(distinct.astype(str), errors="coerce"), float)
    unparsed = ~np.isfinite(values) | decimal_comma
    invalid = np.zeros(len(values), bool)
    if unparsed.any():
        text = _strip_symbols(pd.Series(distinct[unparsed]))
        if decimal_comma:
            text = text.str.replace(r"(?<=\d)\.(?=\d{3}(?:\D|$))", "", regex=True)
            text = text.str.replace(",", ".")
        text = text.str.replace(r"(?<=\d),(?=\d{2,3}(?:\D|$))", "", regex=True).replace(_YES_NO)
        values[unparsed] = pd.to_numeric(text, errors="coerce").replace([np.inf, -np.inf], np.nan)
        invalid[unparsed] = np.isnan(values[unparsed]) & ~text.isin(_BLANK)
    return values[codes], invalid[codes]


def sentinels(values: np.ndarray) -> list[float]:
    """The usual codes for "missing" that lie far outside the column's other values."""
    if not len(finite := values[np.isfinite(values)]):
        return []
    extremes = finite.min(), finite.max()
    codes = []
    for code in _SENTINELS:
        if code in extremes and len(rest := finite[finite != code]):
            far = np.abs(rest - code).min() > 2 * np.ptp(rest)
            # A lone negative code among positive values needs no more proof.
            if far or (code < 0 <= rest.min() and (code <= -999 or len(finite) - len(rest) > 2)):
                codes.append(float(code))
    return codes


def _strip_symbols(cells: pd.Series) -> pd.Series:
    """Without spaces, currencies and percent signs. An accountant's (5) becomes -5."""
    text = pd.Series([str(cell) for cell in cells], dtype=object).str.normalize("NFKC").str.lower()
    text = text.str.replace(r"[\s$€£¥元%'’]", "", regex=True).str.replace("−", "-")
    return text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
