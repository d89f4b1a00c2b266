"""Execute every notebook, each in a new kernel, and write the executed copies to a folder."""

import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).resolve().parents[1] / "notebooks"


def execute(path: Path, folder: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    if any(cell.get("outputs") for cell in notebook.cells):
        sys.exit(f"{path} has outputs; clear them")
    resources = {"metadata": {"path": NOTEBOOKS}}
    client = NotebookClient(notebook, timeout=1800, resources=resources, coalesce_streams=True)
    # With no folders to search, a kernel that the user has installed cannot replace this Python.
    client.create_kernel_manager().kernel_spec_manager.kernel_dirs = []
    start = time.monotonic()
    try:
        client.execute()
    finally:
        nbformat.write(notebook, folder / path.name)
    print(f"{folder / path.name}: {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        execute(path, folder)
