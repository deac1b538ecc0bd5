"""Reproducing the figures and tables of the paper: Jang, Jun, Yun and Kang (2021)."""
