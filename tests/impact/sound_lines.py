"""Files that work on both releases. A line that deserves a notice says so."""

FILES = {
    "matched.py": """
        import acme

        match acme.__version__.split(".")[0]:
            case "1":
                acme.gone()  # notice
    """,
    "own_attribute.py": """
        import acme

        def remember():
            client = acme.Client()
            client.history = []
            return client.history  # notice
    """,
    "deprecated.py": """
        import acme

        acme.aging()  # notice
        acme.fetch("url", retries=1)  # notice
        acme.served()
    """,
    "retyped.py": """
        import acme

        acme.measure(1)  # notice
        acme.block().words  # notice
        acme.make().special()  # notice
    """,
    "annotations.py": """
        from __future__ import annotations
        from typing import TYPE_CHECKING
        import acme

        if TYPE_CHECKING:
            from acme.legacy import helper  # notice

        def handle(error: acme.GoneError): ...  # notice
    """,
    "caught.py": """
        import contextlib
        import acme

        try:
            from acme import gone as run  # notice
        except ImportError:
            from acme import fresh as run

        try:
            from acme import fresh as go
        except ImportError:
            from acme import gone as go  # notice

        try:
            import acme.legacy  # notice
        except Exception:
            HAS_LEGACY = False
        else:
            HAS_LEGACY = True
            acme.gone()  # notice

        try:
            client = acme.Client(proxies={})  # notice
        except TypeError:
            client = acme.Client()

        with contextlib.suppress(AttributeError):
            acme.gone()  # notice

        run(), go()
        if HAS_LEGACY:
            acme.gone()  # notice
    """,
    "compat/__init__.py": """
        from importlib.metadata import version
        import acme

        MAJOR = int(acme.__version__.split(".")[0])
        IS_NEW = MAJOR >= 2

        def at_least(wanted):
            return version("acme-sdk") >= wanted

        if not IS_NEW:
            from compat import first_release
    """,
    "compat/first_release.py": "from acme import gone  # notice",
    "checked.py": """
        import sys
        import unittest
        import acme
        from compat import IS_NEW, MAJOR, at_least

        if acme.__version__.startswith("1."):
            acme.gone()  # notice
        if sys.version_info < (3, 6):
            acme.gone()  # notice
        if not at_least("2"):
            acme.gone()  # notice
        run = acme.fresh if IS_NEW else acme.gone  # notice
        hasattr(acme, "gone") and acme.gone()  # notice
        getattr(acme, "gone", None)

        def early():
            if MAJOR > 1:
                return acme.fresh()
            return acme.gone()  # notice

        def keyed():
            options = {}
            if MAJOR < 2:
                options["heat"] = 1  # notice
            acme.Messages().send("hello", **options)  # notice

        def _first():
            return acme.gone()  # notice

        chosen = acme.fresh if IS_NEW else _first

        @unittest.skipIf(IS_NEW, "first release only")
        def check():
            acme.gone()  # notice
    """,
    "lookalikes.py": """
        import acme as sdk

        class Mine:
            def gone(self): ...
            def ping(self): ...

        def shadowed(sdk):
            return sdk.gone()

        def rebound():
            client = sdk.Client()
            client = Mine()
            return client.ping()

        acme = Mine()
        acme.gone()
        text = "sdk.gone()"
    """,
    "narrowed.py": """
        import acme

        def build(kind):
            if issubclass(kind, acme.Client):
                return kind()
            return kind(proxies={})  # notice

        build(acme.Client), build(dict)
    """,
    "shimmed.py": """
        import acme

        acme.load = acme.kept
        acme.load()
    """,
    "filled_in.py": """
        import acme

        class Plugins:
            sparkle = True

        acme.plugins.sparkle  # notice
    """,
    "standing.py": """
        import acme
        import never_installed
        from acme import never_there

        acme.Client(never_taken=1).never_had()
    """,
    "either_kind.py": """
        import acme

        def is_done():
            done = acme.Job().done
            return done() if callable(done) else done

        def is_done_anyhow():
            job = acme.Job()
            try:
                return job.done()
            except TypeError:
                return job.done  # notice
    """,
    "heirs.py": """
        import acme

        class Ready(acme.Walker):
            def visit(self, node, *rest): ...
            def leave(self, node): ...
            def label(self, node): ...
            def obsolete(self, node): ...  # notice

        class Both(acme.Walker):
            def before_walk(self, node): ...  # notice
            def before_walking(self, node): ...

        class Own(acme.Client):
            def ping(self): ...
            def check(self):
                return self.ping()

        class Whole(acme.Shape):
            def area(self): ...
            def edge(self): ...

        class StillAbstract(acme.Shape):
            pass
    """,
    "setup.py": "from acme import gone",
    "template.py": "import acme  # notice\n{% if wanted %}",
    "other/requirements.txt": "acme-sdk==1.0",
    "other/tool.py": "from acme import gone",
}
