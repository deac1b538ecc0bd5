"""Judging policies on results that are already known: backtests of screens, and off-policy evaluation from logs."""
