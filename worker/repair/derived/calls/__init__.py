"""Rules for a function whose parameters changed."""
