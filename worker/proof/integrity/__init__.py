"""Checks that can fail a fix outright. All but `results` only read it."""
