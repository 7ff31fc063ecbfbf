"""`python -m pathtracker`, which is also how torchrun starts the command."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Python puts the working folder first, where a user's own analysis.py would hide our package.
    if Path(sys.path[0]) == Path.cwd():
        sys.path.append(sys.path.pop(0))

    from pathtracker.cli import main

    main()
