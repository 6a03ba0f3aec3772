"""What the releases of a library show and say."""
