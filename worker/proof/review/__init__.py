"""Checks on those pairs. They ask for review and never fail a fix."""
