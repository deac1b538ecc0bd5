"""Reads users' files into tables of cells, numbers and features, and writes tables out."""
