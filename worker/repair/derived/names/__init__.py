"""Rules for a name that moved, was renamed or was removed."""
