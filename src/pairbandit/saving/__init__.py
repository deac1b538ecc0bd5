"""Saved policies and encodings."""
