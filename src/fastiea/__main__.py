"""`python -m fastiea`."""

import sys

from fastiea.cli import main

if __name__ == "__main__":
    sys.exit(main())
