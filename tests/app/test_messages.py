import ast
import re
from contextlib import closing

from support import PACKAGE

from pairbandit.app.folder import Folder
from pairbandit.app.messages import as_sentence


def test_no_message_of_the_library_names_an_option_of_the_command_line():
    files = [path for package in ("tables", "screens", "campaign") for path in (PACKAGE / package).rglob("*.py")]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    assert len(texts) > 100 and [text for text in texts if re.search(r"(?:^| )--[a-z]", text)] == []


def test_a_message_loses_the_folder_s_path_and_keeps_the_case_of_names(tmp_path):
    with closing(Folder(tmp_path)) as folder:
        upload = folder.keep_upload("run 1.csv", b"")
        assert as_sentence(f"{upload.path} is empty", folder) == "run 1.csv is empty."
        assert as_sentence("pH is named twice", folder) == "pH is named twice."
        assert as_sentence("no level '--x'", folder) == "No level '--x'."
