"""`report.html`: one self-contained page with a run's scores, pictures and settings."""

import base64
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

from cosegnet.evaluation.scoring import score_table

_STYLE = "body{font-family:sans-serif;max-width:75rem;margin:2rem auto}img{max-width:100%}"
_LEGEND = (
    "Each picture shows the colour mask and the thermal mask in red, with any true mask outlined "
    "in green, and then the thermal view (red) warped over the colour view (cyan)."
)
_PICTURES_A_ROUND = 3


def signals_sentence(record: dict[str, Any]) -> str:
    return f"The two views agree at an IoU of {record['agreement']:.1f}."


def report_page(rounds: Sequence[dict[str, Any]], overlays: Sequence[Path], config: str) -> str:
    """`overlays` has one folder of pictures for each of `rounds`."""
    parts = [
        f'<!doctype html><meta charset="utf-8"><title>cosegnet run</title><style>{_STYLE}</style>',
        f"<h1>cosegnet run</h1><p>{_LEGEND}</p>",
    ]
    for record, folder in zip(rounds, overlays, strict=True):
        parts.append(f"<h2>Round {record['round']}</h2>")
        parts.append(f"<p>{signals_sentence(record)}</p>")
        if record["scores"]:
            parts.append(f"<pre>{escape(score_table(record['scores']))}</pre>")
        pictures = sorted(folder.rglob("*.jpg"))
        for path in pictures[1 :: max(len(pictures) // _PICTURES_A_ROUND, 1)] or pictures:
            name = escape(path.relative_to(folder).as_posix())
            data = base64.b64encode(path.read_bytes()).decode()
            parts.append(f'<p>{name}<br><img alt="{name}" src="data:image/jpeg;base64,{data}"></p>')
    parts.append(f"<h2>Settings</h2><pre>{escape(config)}</pre>")
    return "\n".join(parts) + "\n"
