"""Policies against simulated worlds: runs, specs and sweeps."""
