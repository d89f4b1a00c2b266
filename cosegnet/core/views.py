"""The record that every stage passes on: one value for each camera."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from cosegnet.core.arrays import Array
from cosegnet.core.pool import at_once

View = Literal["color", "thermal"]
VIEWS: tuple[View, View] = ("color", "thermal")


@dataclass(frozen=True)
class Views[T]:
    """One value for the colour camera and one for the thermal camera.

    >>> Views(2, 3).map(str)
    Views(color='2', thermal='3')
    """

    color: T
    thermal: T

    def __getitem__(self, view: View) -> T:
        return self.color if view == "color" else self.thermal

    def __iter__(self) -> Iterator[T]:
        return iter((self.color, self.thermal))

    def opposite(self, view: View) -> T:
        return self.thermal if view == "color" else self.color

    def map[U](self, function: Callable[[T], U]) -> Views[U]:
        return Views(function(self.color), function(self.thermal))


def opposite(view: View) -> View:
    return "thermal" if view == "color" else "color"


class PersonModel(Protocol):
    """A teacher or a network: anything that finds the people in one view's image."""

    def person_probability(self, image: Array, view: View) -> Array:
        """(H, W) float32 from 0 to 1, for a uint8 image."""


def each_view[U](function: Callable[[View], U]) -> Views[U]:
    return Views(function("color"), function("thermal"))


def each_view_at_once[U](function: Callable[[View], U]) -> Views[U]:
    """`each_view` on two threads, for kernels that release the interpreter lock."""
    return Views(*at_once(function, VIEWS))
