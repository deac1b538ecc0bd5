"""`Campaign`, which runs a real screen, and the SQLite file that stores it."""
