"""Source in, source out. Comments, line ends and encodings survive, and a file that does not parse is left alone."""

from worker.repair.rewrite.calls import (
    add_keyword,
    drop_argument,
    drop_keyword,
    find_keyword,
    keyword_argument,
    rename_keyword,
)
from worker.repair.rewrite.rename import Rename, Renames
from worker.repair.rewrite.rewriter import Rewriter, python_files, rewrite, rewrite_files
from worker.repair.rewrite.source import SourceFile, dotted
from worker.repair.rewrite.unused import DropImport, DropType

__all__ = [
    "DropImport",
    "DropType",
    "Rename",
    "Renames",
    "Rewriter",
    "SourceFile",
    "add_keyword",
    "dotted",
    "drop_argument",
    "drop_keyword",
    "find_keyword",
    "keyword_argument",
    "python_files",
    "rename_keyword",
    "rewrite",
    "rewrite_files",
]
