"""Showing the library's messages as sentences, with files called by the names that the user knows."""

import os
import re

from pairbandit.app.folder import Folder


def as_sentence(message: str, folder: Folder) -> str:
    separator = re.escape(os.sep)
    message = re.sub(rf"{re.escape(str(folder.scratch))}{separator}(\w+{separator})?", "", message)
    message = message.replace(f"{folder.path}{os.sep}", "")
    # The name of a file, or one such as pH, keeps its case.
    is_prose = re.match(r"[a-z]+[ ,]", message) and not re.match(r"[^:;,']*\.[a-z]{3,7}\b", message)
    return (message[0].upper() + message[1:] if is_prose else message) + "." * (message[-1:] not in ".?")
