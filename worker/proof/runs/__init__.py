"""Watches the fix in separate test runs: what ran, and what it did before and after."""
