import sys

from cosegnet.cli import main

sys.exit(main())
