"""The comparison's table, as Markdown, CSV and LaTeX."""

from collections.abc import Sequence
from pathlib import Path

from cosegnet.baseline.comparison.scoring import Row
from cosegnet.baseline.figures import text_table
from cosegnet.core.tables import write_table
from cosegnet.core.views import VIEWS

_COLUMNS = ("method", "given", "IoU colour", "thermal", "mean", "overlap colour", "thermal")
_PUBLISHED = ("published IoU (VAP)", "published overlap (VAP)")
_IOUS = (*VIEWS, "mean")
_FIGURES = (*(f"iou_{key}" for key in _IOUS), *(f"overlap_{view}" for view in VIEWS))
_CSV_COLUMNS = (
    *("method", "given", *_FIGURES),
    *(*(f"published_vap_iou_{key}" for key in _IOUS), "published_vap_overlap", "not_run"),
)
_LATEX_HEAD = r"""% In percent. It needs \usepackage{booktabs}.
\begin{tabular}{llrrrrrrr}
\toprule
 & & \multicolumn{3}{c}{IoU} & \multicolumn{2}{c}{overlap} & \multicolumn{2}{c}{published (VAP)} \\
\cmidrule(lr){3-5} \cmidrule(lr){6-7} \cmidrule(lr){8-9}
method & given & colour & thermal & mean & colour & thermal & IoU & overlap \\
\midrule
"""
# The cells hold only the project's own words, and no file's name.
_LATEX_ESCAPES = str.maketrans({sign: f"\\{sign}" for sign in "_%&#"})


def markdown(rows: Sequence[Row], heading: str) -> str:
    notes = [f"- {row['method']} was not run: {row['not_run']}" for row in rows if "not_run" in row]
    table = text_table([[*_COLUMNS, *_PUBLISHED], *(_cells(row, "-") for row in rows)])
    return "\n\n".join([heading, table, "\n".join(notes)]).strip() + "\n"


def latex(rows: Sequence[Row]) -> str:
    cells = ([cell.translate(_LATEX_ESCAPES) for cell in _cells(row, "--")] for row in rows)
    body = "".join(f"{' & '.join(line)} \\\\\n" for line in cells)
    return f"{_LATEX_HEAD}{body}\\bottomrule\n\\end{{tabular}}\n"


def write_csv(rows: Sequence[Row], path: Path) -> None:
    """One number in a cell, and nothing where there is none."""

    def line(row: Row) -> list[object]:
        measured = (None if value is None else round(value, 2) for value in _measured(row))
        published = *(row["published"]["iou"] or [None] * len(_IOUS)), row["published"]["overlap"]
        return [row["method"], row["given"], *measured, *published, row.get("not_run")]

    write_table(path, _CSV_COLUMNS, map(line, rows))


def _measured(row: Row) -> list[float | None]:
    return [*map(row.get("iou", {}).get, _IOUS), *map(row.get("overlap", {}).get, VIEWS)]


def _cells(row: Row, nothing: str) -> list[str]:
    published = row["published"]
    return [
        row["method"],
        row["given"],
        *(nothing if value is None else f"{value:.1f}" for value in _measured(row)),
        " / ".join(f"{value:.2f}" for value in published["iou"] or ()) or nothing,
        str(published["overlap"] or nothing),
    ]
