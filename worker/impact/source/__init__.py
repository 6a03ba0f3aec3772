"""What a repository's source shows without running: its modules, its names, and the library objects behind them."""
