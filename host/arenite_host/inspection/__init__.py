"""Answers "will it fit, and where does it go?", as values and as a page."""
