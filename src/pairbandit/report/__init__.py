"""Views of what a campaign has found. The report is all of them in one file, and the app shows them page by page."""
