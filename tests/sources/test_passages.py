"""Cutting guidance down to the releases crossed and the names at fault."""

import io
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.sources import sdist
from worker.sources.links import Links
from worker.sources.passage import Document, Passage, Span, split
from worker.sources.ranking import best, quote

SPAN = Span.between("1.4", "2.0.1")
RELEASES = ["3.0.0", "2.0.0", "1.4.0"]


def texts(document, terms):
    return [passage.text for passage in best(split(Document("url", document), SPAN), terms, 5)]


@pytest.mark.parametrize(
    "heading",
    [
        "## [{}] - 2024-01-02\n\n### Removed",
        "Version {}\n-------------\n\nRemoved\n~~~~~~~",
        "=============\nv{} (Jan)\n=============",
        "{} (2024-01-02)",
    ],
    ids=["markdown", "rst", "overlined", "plain"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_releases_that_the_bump_crosses_count(heading, newline):
    log = "".join(f"{heading.format(each)}\n\n- Removed `send_all` in {each}.\n- Other news.\n\n" for each in RELEASES)
    assert texts(log.replace("\n", newline), ["acme.send_all"]) == ["- Removed `send_all` in 2.0.0."]


def test_a_mere_mention_or_a_plain_word_is_no_guidance():
    log = "- Fixed a typo in `Client.url`.\n- The url of the docs moved.\n- `Client.url` was renamed to `address`."
    assert texts(log, ["acme.Client.url"]) == ["- `Client.url` was renamed to `address`."]


def test_a_member_or_an_example_says_nothing_of_a_class():
    log = "- Deprecate `Field.include`.\n- Aliases are now checked:\n```\nx = Field()\n```\n- `Field` moved."
    assert texts(log, ["acme.Field"]) == ["- `Field` moved."]


def test_credits_labels_and_version_numbers_are_no_guidance():
    log = "# v2.0\n- Removed the need for change files, which nobody liked to write.\n"
    log += "## Pull requests merged\n- Remove `send_all`\n"
    log += "## Removal of `send_all`\n.. _the-label-of-the-section-that-comes-after-this-one:\n"
    assert texts(log, ["send_all", "optimizer.v2"]) == []


def test_the_checklist_covers_each_name_before_it_repeats_one():
    log = "- `send_all` was removed.\n- `send_all` is deprecated.\n- The keyword `max_wait` is now called `timeout`."
    chosen = best(split(Document("url", log), SPAN), ["send_all", "max_wait"], 2)
    assert sorted("max_wait" in passage.text for passage in chosen) == [False, True]


def test_a_prompt_gets_the_words_without_links_and_credits():
    text = "* Rename ``a`` to :func:`b`, see [the guide](https://x.test/g) by @someone in [#1234](https://x.test/1234)"
    assert Passage("url", "2.0.0 (2024)", text).plain == "Rename `a` to `b`, see the guide"


PIECES = ["## 2.0", "# Guide", "---", "```", "", "- Removed `send_all`. ", "Then more. " * 25, "  indented", "1.0"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=20), max_size=25), st.sampled_from(["\n", " ", "\n\n"]))
def test_a_quote_always_stands_in_the_text_that_was_read(pieces, separator):
    text = separator.join(pieces)
    for passage in best(split(Document("url", text), SPAN), ["send_all"], 5):
        assert quote(passage, ["send_all"]) in " ".join(text.split())


def test_an_sdist_that_cannot_be_decompressed_gives_nothing(tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "acme-2.0.1.zip", "w") as zipped:
        zipped.writestr("acme-2.0.1/CHANGES.md", "news")
        zipped.filelist[0].compress_type = 99
    assert sdist.documents(archive, Links(), SPAN, "url") == []


def test_an_sdist_gives_its_own_guides_first_and_nothing_bundled_or_linked(tmp_path):
    paths = ["CHANGES.rst", "docs/migration.md", "docs/release/2.0.0.rst", "docs/release/1.0.0.rst", "README.md"]
    with tarfile.open(archive := tmp_path / "acme-2.0.1.tar.gz", "w:gz") as tar:
        for path in [*paths, "docs/vendor/CHANGES.md", "acme/changes.py"]:
            tar.addfile(tarfile.TarInfo(f"acme-2.0.1/{path}"), io.BytesIO())
        link = tarfile.TarInfo("acme-2.0.1/NEWS")
        link.type, link.linkname = tarfile.SYMTYPE, "CHANGES.rst"
        tar.addfile(link)
    found = [document.origin.split()[0] for document in sdist.documents(archive, Links(), SPAN, "url")]
    assert found == ["docs/migration.md", "CHANGES.rst", "docs/release/2.0.0.rst"]
    archive.write_bytes(b"not an archive")
    assert sdist.documents(archive, Links(), SPAN, "url") == []
