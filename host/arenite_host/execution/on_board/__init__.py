"""MicroPython that goes onto the board beside a build. The host never imports it."""
