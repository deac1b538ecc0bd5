"""The command line: parse, call, print. Each command imports what it needs, so that `--help` is quick."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from pairbandit._version import VERSION
from pairbandit.cli import (
    browser_app,
    campaign_findings,
    campaign_plates,
    campaign_setup,
    evaluating,
    experiments,
    retraining,
    serving,
)
from pairbandit.cli.options import flag
from pairbandit.cli.printing import note
from pairbandit.errors import PairBanditError, PairBanditWarning, SeveralBlocksError

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
_COMMANDS: list[Any] = [
    *browser_app.COMMANDS,
    *experiments.COMMANDS,
    *evaluating.COMMANDS,
    *campaign_setup.COMMANDS,
    *campaign_plates.COMMANDS,
    *campaign_findings.COMMANDS,
    *serving.COMMANDS,
    *retraining.COMMANDS,
]
for _command in _COMMANDS:
    app.command()(_command)


@app.callback(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
def _start(context: typer.Context, version: Annotated[bool, typer.Option("--version")] = False) -> None:
    """Find the best pairs from two lists in as few tries as possible. New here? Run: pairbandit demo"""
    if version or context.invoked_subcommand is None:
        print(VERSION if version else context.get_help())
        raise typer.Exit


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit code. A user's mistake is one line on standard error."""
    try:
        with _warnings_as_lines():
            code = app(_spread(sys.argv[1:] if arguments is None else arguments), "pairbandit", standalone_mode=False)
        sys.stdout.flush()
        return code or 0
    except (PairBanditError, OSError, MemoryError) as error:
        note(f"error: {error.worded(flag) if isinstance(error, PairBanditError) else str(error) or 'out of memory'}")
        for block in error.blocks if isinstance(error, SeveralBlocksError) else ():
            note(f"  {block}")
        _drop_unwritable_output()
        return 1
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer's errors of usage have no public base class
            raise
        note(f"error: {error.format_message()}")
        return 2


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    """Print each of pairbandit's warnings as one line, and only once however often it is raised."""
    said: set[str] = set()
    with warnings.catch_warnings(action="always", category=PairBanditWarning):
        usual = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
            if not isinstance(message, PairBanditWarning):
                usual(message, category, *place, **more)
            elif str(message) not in said:
                said.add(str(message))
                note(f"warning: {message.worded(flag)}")

        warnings.showwarning = show
        yield


def _spread(arguments: list[str]) -> list[str]:
    """Rewrite `--policy a b` as `--policy a --policy b`, which is the only form that Typer reads."""
    spread: list[str] = []
    for argument in arguments:
        if arguments[0] in ("backtest", "evaluate") and spread[-2:-1] == ["--policy"] and not argument.startswith("-"):
            spread.append("--policy")
        spread.append(argument)
    return spread


def _drop_unwritable_output() -> None:
    """Discard output that cannot be written, or Python would try again as it exits and print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
