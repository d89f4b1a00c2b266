"""What the notebooks share: running a command, and drawing."""

import subprocess
import sys
import warnings
from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np

ROOT = Path(__file__).resolve().parents[1]

# tqdm asks for ipywidgets on import, though no bar is drawn in the kernel.
warnings.filterwarnings("ignore", "IProgress not found")


def cosegnet(*arguments):
    """Run `cosegnet ARGUMENTS` in the repository's root. Unlike `!cosegnet`, a failure raises."""
    # -P: use the cosegnet that the kernel imports, not the one in the working folder.
    command = [sys.executable, "-P", "-u", "-m", "cosegnet", *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as p:
        while output := p.stdout.read1():  # not by lines, so that progress bars move
            print(output.decode(errors="replace"), end="", flush=True)
    if p.returncode:
        raise subprocess.CalledProcessError(p.returncode, command)


def show(pictures, columns=None, **style):
    """Draw {title: image} in a grid. Floats run from 0 to 1; `style` goes to `imshow`."""
    columns = columns or len(pictures)
    rows = -(-len(pictures) // columns)
    figure = plt.figure(figsize=(3.8 * columns, 3.1 * rows), layout="constrained")
    for place, (title, image) in enumerate(pictures.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=title, xticks=[], yticks=[])
        levels = {"cmap": "gray", "vmin": 0, "vmax": 255 if image.dtype == np.uint8 else 1}
        drawn = axes.imshow(image, **levels | style)
    if "cmap" in style:
        figure.colorbar(drawn, ax=figure.axes)
    plt.show()


def overlay(image, mask):
    """The image as RGB, with the mask in red."""
    picture = np.dstack([image] * 3) if image.ndim == 2 else image.copy()
    picture[mask] = 0.5 * picture[mask] + (127, 0, 0)
    return picture


def edges_on(color, thermal):
    """The colour image with a thermal image's edges in cyan."""
    picture = color.copy()
    picture[cv2.Canny(thermal, 60, 140) > 0] = (0, 255, 255)
    return picture
