"""The command that opens the app."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pairbandit.cli.printing import note


def app(
    folder: Annotated[Path, Argument(help="Where the campaigns are kept; it is made if absent.")] = Path("."),
    port: Annotated[int | None, Option(min=0, max=65535, help="By default 8710, or any that is free.")] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Run screens in the browser."""
    from pairbandit.app.server import serve

    def announce(address: str) -> None:
        print(address, flush=True)
        note(f"The campaigns in {folder.resolve()} are at that address. Leave this window open; Ctrl-C ends the app.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    with suppress(KeyboardInterrupt):
        serve(folder, port, announce)


COMMANDS = [app]
