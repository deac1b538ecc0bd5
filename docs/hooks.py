"""What MkDocs adds to the pages: the two files that live outside this folder, and the command line's reference."""

import re
from pathlib import Path

import griffe
import typer
from mkdocs.structure.files import File

from pairbandit.cli import app

ROOT = Path(__file__).parent.parent
OUTSIDE = ("CHANGELOG.md", "CONTRIBUTING.md")
COMMANDS = "<!-- The commands are added here when the site is built. -->"


def on_files(files, config):
    for name in OUTSIDE:
        files.append(File.generated(config, name, content=(ROOT / name).read_text("utf-8").replace("](docs/", "](")))
    return files


def on_page_markdown(markdown, **_):
    for name in OUTSIDE:
        markdown = markdown.replace(f"](../{name}", f"]({name}")
    return markdown.replace(COMMANDS, commands_reference()) if COMMANDS in markdown else markdown


def commands_reference():
    """Return a section for each command, with the text of its --help."""
    group, sections = typer.main.get_command(app), []
    for name, command in group.commands.items():
        context = command.context_class(command, info_name=f"pairbandit {name}", terminal_width=88)
        sections.append(f"### {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(sections)


class PublicOnly(griffe.Extension):
    """Leaves out the members that their docstring, or their class's, calls no part of the documented interface."""

    def on_class_members(self, *, cls, **_):
        for name, member in list(cls.members.items()):
            if not member.is_alias and member.docstring and _is_disclaimer(member.docstring.value):
                cls.del_member(name)
        if cls.docstring:
            paragraphs = cls.docstring.value.split("\n\n")
            for paragraph in filter(_is_disclaimer, paragraphs):
                for name in set(re.findall(r"`(\w+)`", paragraph)) & cls.members.keys():
                    cls.del_member(name)
            cls.docstring.value = "\n\n".join(own for own in paragraphs if not _is_disclaimer(own))


def _is_disclaimer(text):
    return "not part of the documented interface" in " ".join(text.split())
