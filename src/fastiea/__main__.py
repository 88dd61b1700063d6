"""`python -m fastiea`."""

import sys

from fastiea.commands.cli import main

if __name__ == "__main__":
    sys.exit(main())
