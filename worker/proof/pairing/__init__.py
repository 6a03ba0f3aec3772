"""Reads what the edited statements do on each side, and pairs the old with the new."""
