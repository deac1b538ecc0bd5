import ast
import re
from contextlib import closing

from support import PACKAGE

from pairbandit.app.folder import Folder
from pairbandit.app.messages import in_own_words

OPTION = re.compile(r"--[a-z]")


def test_no_message_of_the_library_reaches_a_page_with_an_option_in_it(tmp_path):
    files = [path for package in ("tables", "screens", "campaign") for path in (PACKAGE / package).rglob("*.py")]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    messages = [text for text in texts if " " in text and OPTION.search(text)]
    with closing(Folder(tmp_path)) as folder:
        assert len(messages) > 5 and [text for text in messages if OPTION.search(in_own_words(text, folder))] == []


def test_a_message_loses_the_folder_s_path_and_keeps_the_case_of_names(tmp_path):
    with closing(Folder(tmp_path)) as folder:
        upload = folder.keep_upload("run 1.csv", b"")
        assert in_own_words(f"{upload.path} is empty", folder) == "run 1.csv is empty."
        assert in_own_words("pH is named twice", folder) == "pH is named twice."
        assert in_own_words("no level '--x'; give --level", folder) == "No level '--x'."
