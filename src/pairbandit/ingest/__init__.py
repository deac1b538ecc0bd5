"""Turning users' tables into factors and results."""
