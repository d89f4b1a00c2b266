"""`review`: serve the page for checking and correcting a job's people, or export its results."""

import secrets
import socket
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout
from tqdm import tqdm

from cosegnet.core.config import refuse_other_keys, run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.ledger import RECORDS
from cosegnet.review.exporting import export
from cosegnet.review.footage import Footage
from cosegnet.review.sam_outliner import SamOutliner
from cosegnet.review.server import build_app
from cosegnet.review.session import Session

_LOOPBACK = "127.0.0.1"


def export_corrected(folder: Path, out: Path, overwrite: bool) -> list[str]:
    """Returns a message for each file that had to be skipped."""
    session = Session(Footage.open(folder))
    with tqdm(desc="exporting", total=len(session.states), unit="frame", delay=1) as bar:
        skipped = export(session, out, overwrite, bar.update)
    print(f"{session.states.count('checked')} of {len(session.states)} frames are checked")
    print(f"masks: {out}")
    return skipped


def serve(folder: Path, port: int, overrides: Sequence[str]) -> None:
    refuse_other_keys(overrides, ("seed", "device"), "review")
    settings, footage = run_settings(overrides), Footage.open(folder)
    try:
        lock = FileLock(folder / RECORDS / "review.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is already being reviewed; open that page again") from None
    with lock, _listening(port) as listener:
        session, token = Session(footage), secrets.token_urlsafe(18)
        session.adopt_labels()
        app = build_app(session, SamOutliner.start(settings, footage), token)
        print(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{token}/", flush=True)
        config = uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False)
        uvicorn.Server(config).run([listener])


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot use port {port}: {error}; choose another with --port") from None
