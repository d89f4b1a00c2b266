"""The comparison's table, as Markdown, CSV and LaTeX."""

from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import NamedTuple

from cosegnet.baseline.comparison.scoring import Row, headline
from cosegnet.baseline.figures import text_table
from cosegnet.core.tables import write_table
from cosegnet.core.views import VIEWS

_PUBLISHED = ("published IoU (VAP)", "published overlap (VAP)")
_WITH_MEAN = (*VIEWS, "mean")
_LATEX_HEAD = Template(r"""% In percent. It needs \usepackage{booktabs}.
\begin{tabular}{llrrrrrrr}
\toprule
 & & \multicolumn{3}{c}{$first} & \multicolumn{2}{c}{$second}
 & \multicolumn{2}{c}{published (VAP)} \\
\cmidrule(lr){3-5} \cmidrule(lr){6-7} \cmidrule(lr){8-9}
method & given & colour & thermal & mean & colour & thermal & IoU & overlap \\
\midrule
""")
# The cells hold only the project's own words, and no file's name.
_LATEX_ESCAPES = str.maketrans({sign: f"\\{sign}" for sign in "_%&#"})


class Measures(NamedTuple):
    """The table's two measures: their keys in `metrics.json`, and their titles."""

    keys: tuple[str, str]
    titles: tuple[str, str]


OF_MASKS = Measures(("iou", "overlap"), ("IoU", "overlap"))
OF_BOXES = Measures(("box_ap50", "box_ap"), ("box AP50", "box AP"))


def markdown(rows: Sequence[Row], measures: Measures, heading: str) -> str:
    first, second = ((f"{title} colour", "thermal") for title in measures.titles)
    columns = ["method", "given", *first, "mean", *second, *_PUBLISHED]
    notes = [f"- {row['method']} was not run: {row['not_run']}" for row in rows if "not_run" in row]
    table = text_table([columns, *(_cells(row, "-") for row in rows)])
    return "\n\n".join([heading, table, "\n".join(notes)]).strip() + "\n"


def latex(rows: Sequence[Row], measures: Measures) -> str:
    head = _LATEX_HEAD.substitute(first=measures.titles[0], second=measures.titles[1])
    cells = ([cell.translate(_LATEX_ESCAPES) for cell in _cells(row, "--")] for row in rows)
    body = "".join(f"{' & '.join(line)} \\\\\n" for line in cells)
    return f"{head}{body}\\bottomrule\n\\end{{tabular}}\n"


def write_csv(rows: Sequence[Row], measures: Measures, path: Path) -> None:
    """One number in a cell, and nothing where there is none."""

    def line(row: Row) -> list[object]:
        measured = (None if value is None else round(value, 2) for value in _measured(row))
        published = *(row["published"]["iou"] or [None] * 3), row["published"]["overlap"]
        return [row["method"], row["given"], *measured, *published, row.get("not_run")]

    parts = zip((*measures.keys, "published_vap_iou"), (_WITH_MEAN, VIEWS, _WITH_MEAN), strict=True)
    figures = [f"{key}_{view}" for key, views in parts for view in views]
    columns = "method", "given", *figures, "published_vap_overlap", "not_run"
    write_table(path, columns, map(line, rows))


def _measured(row: Row) -> list[float | None]:
    second = row.get("overlap") or row.get("box_ap") or {}
    return [*map(headline(row).get, _WITH_MEAN), *(second.get(view) for view in VIEWS)]


def _cells(row: Row, nothing: str) -> list[str]:
    published = row["published"]
    return [
        row["method"],
        row["given"],
        *(nothing if value is None else f"{value:.1f}" for value in _measured(row)),
        " / ".join(f"{value:.2f}" for value in published["iou"] or ()) or nothing,
        str(published["overlap"] or nothing),
    ]
