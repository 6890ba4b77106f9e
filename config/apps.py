import sys
from importlib import import_module

from django.apps import AppConfig

# DRF imports these if they are installed, for features that Duebell does not use. They would take about 17 MB.
UNUSED_BY_DRF = ("django.contrib.postgres", "pygments", "requests")


class ProjectConfig(AppConfig):
    """An app, so that Django finds the commands that start Duebell's processes."""

    name = "config"

    def ready(self) -> None:
        from config.celery import app

        app.set_default()  # Web processes wake the workers through it.
        _load_drf_lightly()


def _load_drf_lightly() -> None:
    """Python treats a module that is None in `sys.modules` as missing. Whoever needs one later can still import it."""
    hidden = [name for name in UNUSED_BY_DRF if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("rest_framework.compat")
    finally:
        for name in hidden:
            del sys.modules[name]
