"""Why compiled code hands over to Python. An event is (kind, where to resume, *its own fields)."""

FAULT = 0  # message
FEED = 1  # offset in the head, size
LOAD = 2  # offset in the weights' file, size
STALE = 3  # the input that still has its stamp

# A run ends by writing this over the last bytes of each input that it has overwritten, and starts by
# looking for it. Refilling an input removes it, even through a view that the program holds on to.
STAMP = b"\xa7\x3e\xd1\x5c\x09\xf4\x86\x6b"
