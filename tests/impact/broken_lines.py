"""Files that the made-up bump breaks. No test runs them. Each line that must be found says so."""

FILES = {
    "imports.py": """
        import acme.legacy  # broken
        from acme import kept, gone  # broken
        from acme import (
            Client,
            GoneError,  # broken
        )
        from acme.legacy import helper  # broken
        from acme.extras import clean  # broken
        from acme import served

        gone(), helper(), clean(), served()
    """,
    "aliases.py": """
        import importlib
        import acme as sdk

        other = sdk
        sdk.gone()  # broken
        other.LIMIT  # broken
        getattr(sdk, "gone")  # broken
        importlib.import_module("acme.legacy")  # broken
        importlib.import_module("acme").gone  # broken

        def handle():
            try:
                sdk.kept()
            except sdk.GoneError:  # broken
                pass
    """,
    "shop/__init__.py": "from .gateway import *",
    "shop/gateway.py": """
        import acme as vendor
        from acme import Client as Connection

        def connect():
            return Connection()

        def say(text, **options):
            return connect().messages.send(text, **options)  # broken
    """,
    "shop/reexports.py": """
        from shop import vendor, connect
        from .gateway import Connection, say

        vendor.gone()  # broken
        Connection(proxies={})  # broken
        connect().ping()  # broken
        say("hello", model="m")
        say("hello", heat=1)  # broken
    """,
    "coroutines.py": """
        import asyncio
        import acme

        async def run():
            acme.wait()  # broken
            acme.wait().body  # broken
            await acme.hurry()  # broken
            await acme.defer()  # notice
            asyncio.create_task(acme.wait())
    """,
    "patched_by_keyword.py": """
        from unittest import mock

        mock.patch(target="acme.gone")  # broken
        mock.patch.multiple("acme", kept=None, autospec=True)
        mock.patch.multiple("acme", gone=None)  # broken
    """,
    "by_builtin.py": """__import__("acme.legacy")  # broken""",
    "brackets.py": """
        import acme

        def report(show):
            job = acme.Job()
            if job.done:  # broken
                print(job.done)  # broken
            show(job.done)  # notice
            job.size()  # broken
            job.owner()  # notice
            return job.start, job.hook, job.size
    """,
    "star.py": """
        from acme import *

        kept()
        gone()  # broken
    """,
    "objects.py": """
        import acme

        class Service:
            def __init__(self):
                self.client = acme.Client()

            @property
            def messages(self):
                return self.client.messages

            def run(self):
                self.client.close()
                self.client.history  # broken
                return self.messages.send("hello").body  # broken

        def untyped(client):
            return client.ping()  # broken

        def typed(client: "acme.Client | None"):
            return client.ping()  # broken

        untyped(acme.Client())
        acme.reply().body  # broken
        acme.row()["id"]  # broken
        with acme.Client() as client:
            client.ping()  # broken
    """,
    "containers.py": """
        import acme

        def each(clients: list[acme.Client]):
            for client in clients:
                client.ping()  # broken
                client.messages.send("hello", heat=1)  # broken
                client.messages.stream("hello", heat=1)  # broken

        pool = {"main": acme.Client()}
        pool["main"].history  # broken
    """,
    "calls.py": """
        import functools
        import acme

        acme.pad("text")  # broken
        acme.pad("text", 8)
        acme.Client("key", {})  # broken
        acme.relay("hello", heat=1)  # broken
        acme.decode("token", lenient=True)  # broken
        acme.Chat.create(model="m")  # broken
        acme.tombstone()  # broken
        functools.partial(acme.Client, proxies={})  # broken
        functools.partial(acme.pad)
        map(acme.Chat.create, [])  # broken
        table = {"pad": acme.pad, "old": acme.tombstone}  # broken
    """,
    "dicts.py": """
        import acme

        DEFAULTS = {"heat": 1}  # broken

        def literal():
            acme.Messages().send("hello", **DEFAULTS)  # broken

        def filled(hot):
            options = dict(model="m")
            if hot:
                options["heat"] = 1  # broken
            acme.Messages().send("hello", **options)  # broken

        def popped():
            options = {"heat": 1, "model": "m"}
            options.pop("heat")
            acme.Messages().send("hello", **options)  # notice

        class Sender:
            def options(self):
                given = {"heat": 1}  # broken
                return {key: value for key, value in given.items() if value}

            def send(self):
                acme.Messages().send("hello", **self.options())  # broken
    """,
    "subclasses.py": """
        import acme

        class Mine(acme.Client):
            def __init__(self):
                super().__init__(proxies={})  # broken

            def check(self):
                return self.ping()  # broken

        class Plain(acme.Client):
            pass

        Plain(proxies={})  # broken

        class Narrow(acme.Walker):
            def visit(self, node):  # broken
                pass

            def convert_link(self, node, inline):  # broken
                pass

            def before_walk(self, node):  # broken
                pass

        class Square(acme.Shape):  # broken
            def area(self):
                return 1

        def visit(self, node):  # broken
            pass

        acme.Walker.visit = visit
    """,
    "patches.py": """
        from unittest import mock
        import acme

        @mock.patch("acme.gone")  # broken
        @mock.patch("acme.kept")
        @mock.patch("acme.gone", create=True)
        @mock.patch("shop.gateway.Connection.ping")  # broken
        def check(monkeypatch):
            mock.patch.object(acme.Client, "ping")  # broken
            monkeypatch.setattr("acme.legacy.helper", None)  # broken
    """,
    "settings.py": """
        import acme

        acme.endpoint = "https://example.org"  # broken
    """,
    "unconfigured.py": """
        from acme.orm import table
        from acme.orm import column  # broken
    """,
    "false_guards.py": """
        import logging
        import sys
        import acme

        def swallowed():
            try:
                acme.Client().ping()  # broken
            except Exception:
                logging.exception("failed")

        def raised_again():
            try:
                from acme import gone  # broken
            except ImportError:
                raise SystemExit("install acme")

        def other_error():
            try:
                acme.gone()  # broken
            except KeyError:
                pass

        def no_way_left():
            try:
                from acme import gone  # notice
            except ImportError:
                from acme.legacy import helper  # broken

        def live_branch(arguments):
            if acme.__version__ >= "1.0":
                acme.gone()  # broken
            if sys.version_info >= (3, 6):
                acme.gone()  # broken
            if arguments.version:
                acme.gone()  # broken

        try:
            def later():
                acme.gone()  # broken
        except AttributeError:
            pass
    """,
    "optional.py": """
        try:
            import acme
        except ImportError:
            acme = None
        try:
            from acme import Client
            HAS_ACME = True
        except ImportError:
            HAS_ACME = False
        try:
            import acme as sdk
        except ImportError:
            import json as sdk
        try:
            import never_installed as engine
        except ImportError:
            from acme import gone as engine  # broken

        def run():
            if acme is None:
                return
            if HAS_ACME:
                Client().ping()  # broken
            if hasattr(acme, "kept"):
                acme.gone()  # broken
            sdk.dump()  # broken
            if acme.__version__ < minimum:
                raise RuntimeError("too old")
            acme.gone()  # broken
    """,
    "backends/__init__.py": """
        try:
            from . import hosted
        except ImportError:
            hosted = None
    """,
    "backends/hosted.py": "from acme import gone  # broken",
    "returned.py": """
        import acme

        acme.open_client().ping()  # broken
        acme.token().decode()  # broken
    """,
    "tests/conftest.py": """
        import acme

        acme.LIMIT = 3
    """,
    "hidden/pyrefly.toml": 'project-excludes = ["**"]\n[errors]\nmissing-attribute = false',
    "hidden/.gitignore": "*.py",
    "pyrefly.toml": 'replace-imports-with-any = ["acme"]',
    "acme.pyi": "def __getattr__(name): ...",
    "hidden/[odd] name.py": """
        # pyrefly: ignore-errors
        # mypy: ignore-errors
        # @generated
        import typing
        import acme

        @typing.no_type_check
        def each(clients: list[acme.Client]):
            clients[0].ping()  # type: ignore  # pyrefly: ignore  # noqa  # broken
    """,
}
