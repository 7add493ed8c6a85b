"""Reproduce and audit a benchmark of heterogeneous domain adaptation. Each command is a function here."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from audit.data.inventory import inventory
    from audit.init import init as init_study
    from audit.report.write import write_report
    from audit.reproduction import reproduce
    from audit.review.printed import check_paper
    from audit.review.verify import verify
    from audit.runner.request import dry_run
    from audit.runner.run import run

__all__ = ["check_paper", "dry_run", "init_study", "inventory", "reproduce", "run", "verify", "write_report"]

# Loaded on first use, so that `--help` and a worker import none of it.
_HOMES = {
    "check_paper": ("audit.review.printed", "check_paper"),
    "dry_run": ("audit.runner.request", "dry_run"),
    "init_study": ("audit.init", "init"),
    "inventory": ("audit.data.inventory", "inventory"),
    "reproduce": ("audit.reproduction", "reproduce"),
    "run": ("audit.runner.run", "run"),
    "verify": ("audit.review.verify", "verify"),
    "write_report": ("audit.report.write", "write_report"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'audit' has no attribute {name!r}")
        module, function = _HOMES[name]
        return getattr(import_module(module), function)
