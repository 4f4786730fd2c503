"""`python -m arenite_host.device [TARGET ...]` fills the cache ahead of use. By default, for every target."""

import sys

from arenite_host.device.boards import CHIPS, UNIX_TARGETS, board_build
from arenite_host.device.unix import find_micropython
from arenite_host.errors import AreniteError

try:
    for target in sys.argv[1:] or ["unix", *CHIPS]:
        print(target, find_micropython() if target in UNIX_TARGETS else board_build(target).stock_image())
except AreniteError as error:
    print(error, file=sys.stderr)
    sys.exit(2)
