"""The same as `cosegnet train`."""

import sys

from cosegnet.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
