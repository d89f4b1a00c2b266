"""The same as `cosegnet evaluate`."""

import sys

from cosegnet.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
