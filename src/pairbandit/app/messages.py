"""The library's errors and warnings, which speak of options and paths, in the app's own words."""

import os
import re

from pairbandit.app.folder import Folder

#: What a message says to do on the command line, and what one does in the app.
_REWORDED = {
    r"name one with --sheet": "say which sheet to read",
    r"--sheet picks another": "name another sheet if that is wrong",
    r"give --reward-column one of": "say which column holds the results, one of",
    r"say which with --reward-column": "say which it is",
    r" with (?:--batch|-n)\b": "",
    r"give --levels-only": "take only its levels",
    r", undo, and ": ", go back, and ",
    r"left by right items": "a table of combinations",
    r"It is stored; if it is a slip, record the right value with --correct, or undo": "Check that it is no slip",
    r": pairbandit readout DB .*": "; you can change that under Aim and readouts",
    r"; `pairbandit init` makes one": "",
    r"to bring in its results, use --table": "to bring in its results, start from a spreadsheet",
    r"give --ignore or use --table": "remove it, or start from a spreadsheet",
    r"with --left and --right": "there",
    r"give it as --table": "start from a spreadsheet",
    r"; use undo": "; undo the recording under All results, and enter its values again",
    r"Reply with --nd, or in Python nd=, and the reply is kept": "Choose here, and the reply is kept",
    r"; status lists the ones that are": "",
    r"\bat_(least|most)\b": r"'at \1'",
    r"\bthe aim (\w+)": r"the aim '\1'",
    r"\bleft items\b": "things tested",
    r"\bright item\b": "choice",
    r"\bpairs (?=are left|left to|fit within|with \d)": "combinations ",
}
#: Any other clause that names an option.
_OF_AN_OPTION = re.compile(r"[;.] [^;.']*(?<![\w'-])--[a-z][^;.]*")


def in_own_words(message: str, folder: Folder) -> str:
    separator = re.escape(os.sep)
    message = re.sub(rf"{re.escape(str(folder.scratch))}{separator}(\w+{separator})?", "", message)
    message = message.replace(f"{folder.path}{os.sep}", "")
    for pattern, words in _REWORDED.items():
        message = re.sub(pattern, words, message)
    message = _OF_AN_OPTION.sub("", message)
    # The name of a file, or one such as pH, keeps its case.
    is_prose = re.match(r"[a-z]+[ ,]", message) and not re.match(r"[^:;,']*\.[a-z]{3,7}\b", message)
    return (message[0].upper() + message[1:] if is_prose else message) + "." * (message[-1:] not in ".?")
