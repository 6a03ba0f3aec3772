"""Rules for a call that still fits, but gives, raises or says something else."""
