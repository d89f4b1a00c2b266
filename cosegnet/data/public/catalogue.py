"""Where each public set keeps its frames, splits and labels. `docs/public_sets.md` has the sources.

Places are patterns, as `Tree` reads them. In each, `{}` stands for the split's `folder`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from cosegnet.core.views import Views

type Patterns = tuple[str, ...]  # the first that finds any file is used


@dataclass(frozen=True)
class Split:
    """The frames in its `folder` that its list names, or all of them if there is no list."""

    folder: str = ""  # without one, only training can do without a list: it takes what is left
    lists: Patterns = ()


@dataclass(frozen=True)
class Layout:
    name: str
    marks: Patterns  # a folder is in this layout if each of them finds something
    frames: Views[Patterns]
    splits: Mapping[str, Split]
    masks: Patterns = ()  # of classes, for both views
    boxes: Views[Patterns] = Views((), ())  # a file for each frame, or a COCO file for all
    person: int | None = None  # where the labels number their classes
    ignored: frozenset[str] = frozenset()  # classes of boxes in which nothing counts
    has_four_channels: bool = False
    pair_map: str = ""  # a JSON file that gives each colour file's thermal partner
    test_share: float = 0  # of the frames, from the end, if the set names none to hold out


def _both(*patterns: str) -> Views[Patterns]:
    return Views(patterns, patterns)


_UNFLIPPED = "(?!.*_flip)(.+)"  # its script make_flip.py adds a mirrored copy of each frame
_MFNET_LISTS = r"(train|val|test)\.txt"
_MFNET = Layout(
    "MFNet",
    marks=("images", _MFNET_LISTS),
    frames=_both(f"images/{_UNFLIPPED}"),
    splits={
        name: Split(lists=(name,)) for name in ("train", "val", "test", "test_day", "test_night")
    },
    masks=(f"labels/{_UNFLIPPED}",),
    person=2,
    has_four_channels=True,
)
_SEPARATED = "sep[ae]rated_images"  # both spellings are in use
_MFNET_SEPARATED = replace(
    _MFNET,
    marks=(_MFNET_LISTS, rf"{_SEPARATED}/.+_th\.png"),
    frames=Views((f"{_SEPARATED}/{_UNFLIPPED}_rgb",), (f"{_SEPARATED}/{_UNFLIPPED}_th",)),
    has_four_channels=False,
)

_MSRS = Layout(
    "MSRS",
    marks=("train|test/vi", "train|test/ir", "train|test/Segmentation_labels"),
    frames=Views(("{}/vi/(.+)",), ("{}/ir/(.+)",)),
    splits={name: Split(name) for name in ("train", "val", "test")},
    masks=("{}/Segmentation_labels/(.+)",),
    person=2,
)

_LLVIP = Layout(
    "LLVIP",
    marks=("visible/train|test", "infrared/train|test", r"Annotations/.+\.xml"),
    frames=Views(("visible/{}/(.+)",), ("infrared/{}/(.+)",)),
    splits=_MSRS.splits,
    boxes=_both("Annotations/(.+)"),
)

_KAIST_LABELS = "annotations-xml-new-sanitized", "annotations-xml-new", "annotations.*"
_KAIST_TEST = "imageSets/test-all-20", r"imageSets/test-all-\d+"


def _kaist(images: str) -> Layout:
    video = r"({})/(V\d+)"
    return Layout(
        "KAIST",
        marks=(rf"{images}set\d\d/V\d\d\d/lwir",),
        frames=Views((f"{images}{video}/visible/(.+)",), (f"{images}{video}/lwir/(.+)",)),
        splits={
            "train": Split("set0[0-5]", ("imageSets/train-all-02", r"imageSets/train-all-\d+")),
            "test": Split("set0[6-9]|set1[01]", _KAIST_TEST),
            "test_day": Split("set0[6-8]", _KAIST_TEST),
            "test_night": Split("set09|set1[01]", _KAIST_TEST),
        },
        boxes=_both(
            *(rf"{labels}/{video}/(.+)" for labels in _KAIST_LABELS),
            r".*annotations.*/({})_(V\d+)_(.+)",
        ),
        ignored=frozenset({"people", "cyclist", "person?", "person?a"}),
    )


_M3FD = Layout(
    "M3FD",
    marks=("Vis|vi", "Ir|ir", r"Annotation/.+\.xml"),
    frames=Views(("Vis|vi/(.+)",), ("Ir|ir/(.+)",)),
    splits={name: Split(lists=(f"meta/{name}",)) for name in ("train", "val", "test")},
    boxes=_both("Annotation/(.+)", "labels/(.+)"),
    person=0,
    test_share=0.2,
)

_FLIR_V1 = Layout(
    "FLIR ADAS v1",
    marks=("train|val|video/thermal_8_bit", r"train|val|video/thermal_annotations\.json"),
    frames=Views(("{}/RGB|rgb/(.+)",), ("{}/thermal_8_bit/(.+)",)),
    splits={name: Split(name) for name in ("train", "val", "video")},
    boxes=Views((), ("{}/thermal_annotations",)),
)

_FLIR_V2_FOLDERS = Views("rgb_{}", "thermal_{}")
_FLIR_V2 = Layout(
    "FLIR ADAS v2",
    marks=("(images|video)_thermal_(train|val|test)/data",),
    frames=_FLIR_V2_FOLDERS.map(
        # Without the hash that ends each name, a video's frames are a numbered sequence.
        lambda one: (
            rf"video_{one}/data/(video-.+)-frame-(\d+)-.+",
            f"(?:images|video)_{one}/data/(.+)",
        )
    ),
    splits=_MSRS.splits,
    boxes=_FLIR_V2_FOLDERS.map(lambda one: (f"(?:images|video)_{one}/coco",)),
    pair_map="rgb_to_thermal_vid_map",
)

_FLIR_ALIGNED = Layout(
    "FLIR ADAS, aligned",
    marks=(r"align_(train|validation)\.txt", "JPEGImages"),
    frames=Views(("JPEGImages/(.+)_RGB",), ("JPEGImages/(.+)_PreviewData",)),
    splits={"train": Split(lists=("align_train",)), "val": Split(lists=("align_validation",))},
    boxes=_both("Annotations/(.+)_PreviewData"),
)

# A set without its labels needs other marks, so that a user's folders are not taken for it.
LAYOUTS = (
    _MFNET_SEPARATED,
    _MFNET,
    _MSRS,
    replace(_MSRS, marks=(r"train/vi/\d+[DN]\.png", r"test/ir/\d+[DN]\.png")),
    _LLVIP,
    replace(_LLVIP, marks=(r"visible/train/\d+\.(jpe?g|png)", r"infrared/test/\d+\.(jpe?g|png)")),
    _kaist("images/"),
    _kaist(""),
    _M3FD,
    replace(_M3FD, marks=("vi", "ir", r"labels/.+\.txt", r"meta/(train|val)\.txt")),
    _FLIR_V1,
    replace(_FLIR_V1, marks=(r"train|val/thermal_8_bit/FLIR_\d+\.jpeg",)),
    _FLIR_V2,
    _FLIR_ALIGNED,
)
