"""Someone who uses the app by the words on its pages."""

from urllib.parse import quote

import pandas as pd
from browsing import settle
from lab_screen import LEVELS, RIGHT

import pairbandit as pb

PAGES = (
    "Answer", "Effects", "Map", "Model check", "Plan a plate", "Plates", "Enter results", "All results", "Factors",
    "Aim and readouts", "Export", "Rename or put away",
)  # fmt: skip
_PASTE = """(input, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  input.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}));
}"""


class User:
    """`name` is that of the test's own campaign."""

    def __init__(self, page, app, name):
        self.page, self.app, self.name = page, app, name
        self.path = app.folder / f"{name}.db"

    def create(self, readouts="yield:unit=%,bounds=0..100", **options):
        """Through Python, with the factors of `lab_screen`."""
        sides = {"substrate": LEVELS["substrate"]}, {name: LEVELS[name] for name in RIGHT}
        return pb.Campaign.create(self.path, *sides, readouts=readouts, seed=0, **options)

    def campaign(self):
        return pb.Campaign.open(self.path)

    def status(self):
        with self.campaign() as campaign:
            return campaign.status()

    def home(self):
        self.page.goto(self.app.address)

    def visit(self, page=""):
        self.page.goto(f"{self.app.address}campaigns/{quote(self.path.name)}{page}")
        settle(self.page)

    def press(self, words, role="button", within=None):
        with self.page.expect_navigation():
            (within or self.page).get_by_role(role, name=words).first.click()
        settle(self.page)

    def go(self, label):
        self.press(label, "link", self.page.get_by_role("navigation"))

    def choose(self, words, within=None):
        """An option, a chip, or something that unfolds."""
        (within or self.page).get_by_text(words).filter(visible=True).first.click()

    def upload_spreadsheet(self, path):
        self.home()
        with self.page.expect_file_chooser() as chooser, self.page.expect_navigation():
            self.page.get_by_label("Your spreadsheet").click()
            chooser.value.set_files(path)
        settle(self.page)

    def paste(self, label, text):
        self.page.get_by_label(label, exact=True).evaluate(_PASTE, text)

    def download(self, words, folder):
        with self.page.expect_download() as started:
            self.page.get_by_role("link", name=words).click()
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path

    def table(self, words, folder):
        path = self.download(words, folder)
        return pd.read_excel(path) if path.suffix == ".xlsx" else pd.read_csv(path)

    def text(self, selector="main"):
        return " ".join(" ".join(self.page.locator(selector).all_inner_texts()).split())

    def error_beside(self, field):
        assert field.get_attribute("aria-invalid") == "true"
        return self.text(f"#{field.get_attribute('aria-describedby')}")
