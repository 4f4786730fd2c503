"""The real boards that Arenite knows, and whether a compiled model fits one."""

from .boards import Board, all_boards, find_board
from .fit import Fit, fit

__all__ = ["Board", "Fit", "all_boards", "find_board", "fit"]
