"""A screen in its owner's words: factors and their levels, readouts, and the tables that hold results."""
