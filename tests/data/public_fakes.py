"""Tiny fakes of the public sets' layouts. Each returns its splits' thermal files.

Every label holds a car and two people, who are in `PEOPLE`.
"""

import json
from functools import partial

import numpy as np
from PIL import Image

from tests.support import texture

SHAPE = 48, 64
PEOPLE, CAR = [(4, 8, 10, 20), (40, 8, 10, 20)], (20, 30, 16, 10)
CROWD = 16, 0, 22, 28  # which only KAIST's labels have


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def image(path, channels=1):
    grey = (texture(*SHAPE) // 2 + np.arange(SHAPE[1])).astype(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.dstack([grey] * channels).squeeze()).save(path)
    return path


def pair(color, thermal):
    image(color, 3)
    return image(thermal)


def class_mask(path):
    mask = np.zeros(SHAPE, np.uint8)
    for number, (x, y, width, height) in ((1, CAR), (2, PEOPLE[0]), (2, PEOPLE[1])):
        mask[y : y + height, x : x + width] = number
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask).save(path)


def things(person="person"):
    return [("Car", CAR), *((person, box) for box in PEOPLE)]


def voc(path, named, tags=("xmin", "ymin", "xmax", "ymax")):
    objects = ""
    for name, (x, y, w, h) in named:
        values = (x, y, w, h) if "w" in tags else (x, y, x + w, y + h)
        sides = "".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(tags, values, strict=True))
        objects += f"<object><name>{name}</name><bndbox>{sides}</bndbox></object>"
    write(path, f"<annotation>{objects}</annotation>")


def coco(path, files):
    images = [
        {"id": id, "file_name": f"{file.parent.name}/{file.name}"} for id, file in enumerate(files)
    ]
    annotations = [
        {"image_id": id, "category_id": 3 if name == "Car" else 1, "bbox": box, "iscrowd": False}
        for id in range(len(files))
        for name, box in things()
    ]
    categories = [{"id": 1, "name": "person"}, {"id": 3, "name": "car"}]
    write(
        path, json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )


def numbered(form, **sizes):
    numbers = iter(range(1, 100))
    return {split: [form.format(next(numbers)) for _ in range(n)] for split, n in sizes.items()}


def mfnet(root, separated=None):
    def frame(name):
        class_mask(root / f"labels/{name}.png")
        if separated:
            return pair(*(root / separated / f"{name}_{end}.png" for end in ("rgb", "th")))
        return image(root / f"images/{name}.png", 4)

    names = numbered("{:05}D", train=5, val=2, test=3)
    names |= {"test_day": names["test"][:2], "test_night": names["test"][2:]}
    for split, own in names.items():
        flipped = [f"{name}_flip" for name in own if split == "train"]
        write(root / f"{split}.txt", "\r\n".join(own + flipped) + "\n\n")
    frame("00001D_flip")
    frame("00099N")
    write(root / "black_list.txt", "00099N\n")
    return {split: list(map(frame, own)) for split, own in names.items()}


def msrs(root):
    def frame(split, name):
        class_mask(root / split / "Segmentation_labels" / name)
        return pair(root / split / "vi" / name, root / split / "ir" / name)

    pair(root / "detection/vi/1.png", root / "detection/ir/1.png")
    pair(root / "crop_LR/vi/1.png", root / "crop_LR/ir/1.png")
    names = numbered("{:05}N.png", train=5, test=3)
    return {split: [frame(split, name) for name in own] for split, own in names.items()}


def llvip(root):
    def frame(split, name):
        voc(root / f"Annotations/{name}.xml", things())
        return pair(*(root / f"{camera}/{split}/{name}.jpg" for camera in ("visible", "infrared")))

    names = numbered("01{:04}", train=5, test=3)
    return {split: [frame(split, name) for name in own] for split, own in names.items()}


def kaist(root, is_plain=False):
    """The plain form has no images/ and no lists, and its labels are bbGt's text."""
    named = [*things(), ("people", CROWD), ("person?", (56, 30, 6, 12))]

    def frame(video, name):
        if is_plain:
            rows = (f"{label} {' '.join(map(str, box))} 0 0 0 0 0 0 0\n" for label, box in named)
            write(root / f"annotations/{video}/{name}.txt", "% bbGt version=3\n" + "".join(rows))
        else:
            voc(root / f"annotations-xml-new/{video}/{name}.xml", [], "xywh")
            voc(root / f"annotations-xml-new-sanitized/{video}/{name}.xml", named, "xywh")
        folder = root / ("" if is_plain else "images") / video
        return pair(folder / f"visible/{name}.jpg", folder / f"lwir/{name}.jpg")

    videos = {"train": {"set00/V000": 5, "set05/V001": 5}, "test": {"set06/V000": 2}}
    videos["test"]["set11/V001"] = 1
    files = {}
    for split, listing in (("train", "train-all-02"), ("test", "test-all-20")):
        names = [
            (video, f"I{n:05}") for video, count in videos[split].items() for n in range(count)
        ]
        files[split] = [frame(*name) for name in names]
        if not is_plain:
            frame(names[0][0], "I00077")
            write(root / f"imageSets/{listing}.txt", "\r\n".join(map("/".join, names)))
    return files | {"test_day": files["test"][:2], "test_night": files["test"][2:]}


def m3fd(root):
    def frame(name):
        voc(root / f"Annotation/{name}.xml", things("People"))
        return pair(root / f"Vis/{name}.png", root / f"Ir/{name}.png")

    names = numbered("{:05}", train=8, test=2)
    return {split: list(map(frame, own)) for split, own in names.items()}


def tardal(root):
    def frame(name):
        rows = (
            f"{int(label == 'Car')} {(x + w / 2) / 64} {(y + h / 2) / 48} {w / 64} {h / 48}\n"
            for label, (x, y, w, h) in things()
        )
        write((root / "labels" / name).with_suffix(".txt"), "".join(rows))
        return pair(root / "vi" / name, root / "ir" / name)

    names = numbered("{:05}.png", val=3, train=5)
    for split, own in names.items():
        write(root / f"meta/{split}.txt", "\n".join(own))
    return {split: list(map(frame, names[split])) for split in ("train", "val")}


def flir_v1(root):
    files = {}
    for split, names in numbered("FLIR_{:05}", train=5, val=3, video=2).items():
        folder, color = root / split, "rgb" if split == "video" else "RGB"
        files[split] = [
            pair(folder / color / f"{name}.jpg", folder / f"thermal_8_bit/{name}.jpeg")
            for name in names
        ]
        alone = image(folder / "thermal_8_bit/FLIR_00000.jpeg")
        image(folder / f"thermal_16_bit/{names[0]}.tiff")
        coco(folder / "thermal_annotations.json", [alone, *files[split]])
    return files


def flir_v2(root):
    def frames(folder, count, channels=1):
        video = folder.replace("_", "")
        names = (f"video-{video}-frame-{n:06}-{'xyzabc'[n]}Q.jpg" for n in range(count))
        files = [image(root / folder / "data" / name, channels) for name in names]
        coco(root / folder / "coco.json", files)
        return files

    frames("images_rgb_train", 4, 3)
    frames("images_rgb_val", 2, 3)
    color, thermal = frames("video_rgb_test", 3, 3), frames("video_thermal_test", 3)[::-1]
    pairs = {one.name: other.name for one, other in zip(color, thermal, strict=True)}
    write(root / "rgb_to_thermal_vid_map.json", json.dumps(pairs))
    return {
        "train": frames("images_thermal_train", 5),
        "val": frames("images_thermal_val", 2),
        "test": thermal,
    }


def flir_aligned(root):
    def frame(name):
        voc(root / f"Annotations/{name}_PreviewData.xml", things())
        return pair(*(root / f"JPEGImages/{name}_{end}" for end in ("RGB.jpg", "PreviewData.jpeg")))

    names = numbered("FLIR_{:05}", train=5, val=3)
    for own, listing in zip(names.values(), ("train", "validation"), strict=True):
        write(root / f"align_{listing}.txt", "".join(f"{name}_PreviewData\n" for name in own))
    return {split: list(map(frame, own)) for split, own in names.items()}


# The set's name, what makes its fake, and the split that `evaluate` scores by default.
FAKES = {
    "mfnet": ("MFNet", mfnet, "test"),
    "mfnet_separated": ("MFNet", partial(mfnet, separated="seperated_images"), "test"),
    "msrs": ("MSRS", msrs, "test"),
    "llvip": ("LLVIP", llvip, "test"),
    "kaist": ("KAIST", kaist, "test"),
    "kaist_plain": ("KAIST", partial(kaist, is_plain=True), "test"),
    "m3fd": ("M3FD", m3fd, "test"),
    "tardal": ("M3FD", tardal, "val"),
    "flir_v1": ("FLIR ADAS v1", flir_v1, "val"),
    "flir_v2": ("FLIR ADAS v2", flir_v2, "test"),
    "flir_aligned": ("FLIR ADAS, aligned", flir_aligned, "val"),
}
