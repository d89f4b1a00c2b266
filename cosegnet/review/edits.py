"""The changes that the page can ask for. Positions are in a view's own full-size pixels."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from cosegnet.core.views import View

type Position = Annotated[float, Field(ge=-1e5, le=1e5)]
type Stroke = Annotated[list[tuple[Position, Position]], Field(min_length=1, max_length=5000)]


class _Edit(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Outline(_Edit):
    """Outlines the person `id`, or a new one. Each click says whether it is on them."""

    kind: Literal["outline"]
    view: View
    id: int | None = None
    clicks: Annotated[list[tuple[Position, Position, bool]], Field(max_length=64)] = []
    box: tuple[Position, Position, Position, Position] | None = None  # two opposite corners


class Paint(_Edit):
    """With no `id`, the brush starts a new person, and the eraser takes from everybody."""

    kind: Literal["brush", "erase"]
    view: View
    id: int | None = None
    stroke: Stroke
    radius: Annotated[float, Field(gt=0, le=2000)]


class Mirror(_Edit):
    """Fits a person's outline in `view` to the other view. It is undone with the edit before it."""

    kind: Literal["mirror"]
    view: View
    id: int


class Remove(_Edit):
    kind: Literal["remove"]
    id: int
    view: View | None = None  # only from this one
    is_carried: bool = False


class Merge(_Edit):
    kind: Literal["merge"]
    id: int
    into: int
    is_carried: bool = False


class Split(_Edit):
    """Parts a person along the straight line through two points, in both views."""

    kind: Literal["split"]
    view: View
    id: int
    line: tuple[Position, Position, Position, Position]


class Follow(_Edit):
    """Outlines the person whom the neighbouring frame `source` has as `id`."""

    kind: Literal["follow"]
    id: int
    source: int


class Accept(_Edit):
    """These two are refused if the frame has changed since the page showed this `revision`."""

    kind: Literal["accept", "undo"]
    revision: str


type Edit = Annotated[
    Outline | Paint | Mirror | Remove | Merge | Split | Follow | Accept, Field(discriminator="kind")
]
