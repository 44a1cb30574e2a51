import sys

from beepi.cli import main

sys.exit(main())
