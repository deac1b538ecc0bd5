"""Policies against results that are already known: backtests and logs."""
