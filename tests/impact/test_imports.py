"""Which files can get hold of what `shop/client.py` defines."""

import pytest

from tests.files import MemoryFiles
from worker.impact.source.imports import ImportGraph

SHOP = {
    "shop/__init__.py": "from .client import Client as Link\nfrom .money import Price\n__all__ = ['Link', 'Price']",
    "shop/client.py": "import acme",
    "shop/money.py": "",
}


def reached(others):
    tree = MemoryFiles(SHOP | others)
    return ImportGraph(tree, tree.paths).importing(["shop/client.py"])


@pytest.mark.parametrize(
    "code",
    [
        "from shop import Link",
        "from shop import Price, Link as Other",
        "from shop import (\n    Price,  # net (of tax)\n    Link,\n)",
        "from shop import Price, \\\r\n    Link",
        "from shop import *",
        "from shop import client",
        "from shop.client import anything",
        "from .shop.client import anything",
        "import shop",
        "import json, shop.money",
        "def later():\n    from shop import Link",
        "mock.patch('shop.client.acme')",
    ],
)
def test_every_way_to_it_is_followed(code):
    assert "user.py" in reached({"user.py": code})


@pytest.mark.parametrize("code", ["from shop import Price", "from shop.money import Price"])
def test_its_neighbours_in_a_package_are_no_way_to_it(code):
    assert "user.py" not in reached({"user.py": code})


@pytest.mark.parametrize(
    "package",
    [
        "from shop import Link as Thing",
        "from shop import Link, Price as Thing\nThing = Link()",
        "try:\n    from fast import Thing\nexcept ImportError:\n    from shop import Link as Thing",
        "'''Use it so: from outer import Thing'''\nfrom shop.client import *",
    ],
)
def test_a_name_is_followed_through_another_package(package):
    assert "user.py" in reached({"outer/__init__.py": package, "user.py": "from outer import Thing"})
