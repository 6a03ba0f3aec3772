"""The entry point."""

import gc
import os
import ssl
import sys


def main() -> None:
    # Our packages have everyday names, and a project's own config.py or worker.py must not be taken for them.
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    standard = os.path.dirname(os.__file__)
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != os.getcwd() or os.getcwd() == home]
    sys.path.insert(sys.path.index(standard) + 1, home)
    # The sandbox's user must be able to read what we write. The home folder itself admits its owner only.
    os.umask(0o022)
    # requests would otherwise trust its own list alone, and refuse a mirror or proxy with a private authority.
    if authorities := ssl.get_default_verify_paths().cafile:
        os.environ.setdefault("REQUESTS_CA_BUNDLE", authorities)
    # Syntax trees are millions of long-lived objects, and the default thresholds spend 40% of parsing on them.
    gc.set_threshold(100_000, 20, 20)
    from greenbump.cli import cli

    cli(prog_name="greenbump")


if __name__ == "__main__":
    main()
