"""Trials are called T1, T2 and so on. A stored run, which may have no trial, can be named as R1, R2 and so on."""

import re


def trial_name(number: int | None) -> str:
    return f"T{number}"


def trial_number(name: object) -> int | None:
    match = re.fullmatch(r"[Tt](\d{1,15})", str(name).strip())
    return int(match[1]) if match else None


def run_name(number: int) -> str:
    return f"R{number}"


def run_number(name: str) -> int | None:
    match = re.fullmatch(r"R(\d{1,15})", name)
    return int(match[1]) if match else None
