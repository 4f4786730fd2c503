"""Why compiled code hands over to Python. An event is (kind, where to resume, *its own fields)."""

FAULT = 0  # message
FEED = 1  # offset in the head, size
LOAD = 2  # offset in the weights' file, size
STALE = 3  # the input that still has its stamp
