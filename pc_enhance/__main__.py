"""`python -m pc_enhance` is the pc_enhance command."""

import sys

from pc_enhance.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
