"""A run's figures as the cells of tables."""

from collections.abc import Mapping, Sequence

from pc_enhance.timing.case import Figures
from pc_enhance.timing.targets import Gap

Table = tuple[list[str], list[list[str]]]
_COLUMNS = {
    "input": "input",
    "runs": "runs",
    "median_ms": "median, ms",
    "p99_ms": "p99, ms",
    "yardsticks": "yardsticks",
    "us_a_point": "µs a point",
    "resident_mb": "peak, MB",
    "startup_s": "start, s",
    "peer": "peer",
    "peer_ms": "its ms",
    "remark": "also",
}
_REMARKS = {
    "io_percent": "files add {:.0f}%",
    "lost": "{} lost",
    "passed_through": "{} passed through",
    "proposer_ms": "proposer {:.1f} ms",
    "deadline_ms": "deadline {:.1f} ms",
    "late_or_thin_percent": "{:.1f}% late or thin",
}


def speed_table(rows: Mapping[str, Figures], yardstick_ms: float | None) -> Table:
    shown = {name: row | _derived(row, yardstick_ms) for name, row in rows.items()}
    keys = [key for key in _COLUMNS if any(row.get(key) for row in shown.values())]
    cells = [[name, *(_cell(row.get(key, "")) for key in keys)] for name, row in shown.items()]
    return ["case", *(_COLUMNS[key] for key in keys)], cells


def gap_table(gaps: Sequence[Gap]) -> Table:
    cells = [[g.row, g.figure, _cell(g.value), f"{g.most:g}", f"{g.factor:.2f}"] for g in gaps]
    return ["case", "figure", "measured", "at most", "over it"], cells


def _derived(row: Figures, yardstick_ms: float | None) -> Figures:
    amount = f"batch {row['batch']:,}" if "batch" in row else ""
    if "points" in row:
        amount = f"{row['clouds']} x " if "clouds" in row else ""
        amount += f"{row['points']:,.0f}"
    remarks = (text.format(row[key]) for key, text in _REMARKS.items() if key in row)
    derived = {"input": amount, "remark": ", ".join(remarks)}
    if yardstick_ms and "median_ms" in row:
        derived["yardsticks"] = f"{row['median_ms'] / yardstick_ms:.2f}"
    if row.get("points") and "median_ms" in row:
        derived["us_a_point"] = _cell(1e3 * row["median_ms"] / row["points"] / row.get("work", 1))
    return derived


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.{1 if value >= 10 else 2}f}"
    return str(value)
