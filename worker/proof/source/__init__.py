"""Both sides of a fix as text: the repository's statements, the library's code, and what names say."""
