"""A real screen, kept in one SQLite file."""
