"""Where each byte goes: placement, and the check of it."""
