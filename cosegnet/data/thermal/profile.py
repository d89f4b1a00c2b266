"""The record of all that is decided about a thermal camera's footage."""

from dataclasses import dataclass, field

from cosegnet.core.settings import ThermalSettings


@dataclass(frozen=True)
class CameraProfile:
    """How to read thermal frames. The neural method and the baseline both read them through it."""

    palette: str = "auto"
    black_hot: bool = False
    scale: float = 1.0  # the thermal working size over the colour one
    # Until it is set, `black_hot` is a guess that `estimate_polarity` may overrule.
    is_settled: bool = field(default=True, repr=False, compare=False)

    @classmethod
    def from_settings(cls, settings: ThermalSettings, black_hot: bool = False) -> CameraProfile:
        """What the user has said. `black_hot` is the first guess where the polarity is `auto`.

        >>> CameraProfile.from_settings(ThermalSettings("jet", "black_hot", None))
        CameraProfile(palette='jet', black_hot=True, scale=1.0)
        """
        is_given = settings.polarity != "auto"
        black_hot = settings.polarity == "black_hot" if is_given else black_hot
        return cls(settings.palette, black_hot, settings.scale or 1.0, is_given)
