"""The addresses that the page calls. A frame goes by its number, and never by a path."""

import json
import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from cosegnet.core.errors import InputError
from cosegnet.core.views import View
from cosegnet.review import answers
from cosegnet.review.commands import export_folder
from cosegnet.review.edits import Edit
from cosegnet.review.exporting import export
from cosegnet.review.guard import guard
from cosegnet.review.ordering import helpful_order
from cosegnet.review.outliner import Outliner
from cosegnet.review.session import ConflictError, Session

_PAGE = Path(__file__).with_name("page")


class _AsciiResponse(JSONResponse):
    """A file's name may hold bytes that are no UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


@dataclass
class _ExportJob:
    running: bool = False
    done: int = 0  # frames
    error: str | None = None
    skipped: int = 0

    def run(self, session: Session) -> None:
        def count() -> None:
            self.done += 1

        try:
            self.skipped = len(export(session, export_folder(session.footage), False, count))
        except Exception as error:  # the page must never take a failure for success
            self.error = str(error)
        self.running = False


def build_app(session: Session, outliner: Outliner, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    api, order = APIRouter(prefix=f"/{token}/api"), helpful_order(session.footage.entries)
    job = _ExportJob()

    def known_frame(index: int) -> int:
        if not 0 <= index < len(session.states):
            raise HTTPException(404, "There is no such frame.")
        return index

    type Index = Annotated[int, Depends(known_frame)]

    @api.get("/run")
    def run() -> Response:
        return _AsciiResponse(answers.run_answer(session, order))

    @api.get("/states")
    def states() -> Response:
        return _AsciiResponse(session.states)

    @api.get("/frames/{index}")
    def frame(index: Index) -> Response:
        return _AsciiResponse(answers.frame_answer(session, index))

    @api.get("/frames/{index}/{view}.jpg")
    def picture(index: Index, view: View) -> Response:
        if view not in session.footage.views:
            raise HTTPException(404, "There is no such camera.")
        return Response(answers.picture(session, index, view), media_type="image/jpeg")

    @api.post("/frames/{index}/prepare", status_code=204)
    def prepare(index: Index) -> None:
        outliner.prepare(session.scene(index))

    @api.post("/frames/{index}/edits")
    def edit(index: Index, change: Annotated[Edit, Body()]) -> Response:
        outcome = session.apply(index, change, outliner)
        result = {"changed": outcome.is_changed, "person": outcome.person}
        return _AsciiResponse(result | {"frame": answers.frame_answer(session, index)})

    @api.get("/export")
    async def export_progress() -> Response:
        return _AsciiResponse(asdict(job))

    @api.post("/export")
    async def start_export() -> Response:
        nonlocal job
        if not job.running:
            job = _ExportJob(running=True)
            threading.Thread(target=job.run, args=[session], daemon=True).start()
        return _AsciiResponse(asdict(job))

    def explain(_: Request, error: Exception) -> Response:
        status = 409 if isinstance(error, ConflictError) else 500
        return _AsciiResponse({"detail": str(error)}, status)

    for kind in (ConflictError, InputError, OSError):
        app.add_exception_handler(kind, explain)
    app.middleware("http")(guard(token))
    app.include_router(api)
    app.mount(f"/{token}", StaticFiles(directory=_PAGE, html=True))
    return app
