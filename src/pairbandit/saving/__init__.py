"""Saves policies and encodings to files, and loads them, from earlier formats too."""
