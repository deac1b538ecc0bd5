"""Format 2 as format 3.

This file speaks only of those two formats, never of today's classes, so it does not change when they do.
"""

from pairbandit.saving.fields import Tree


def converted(document: Tree) -> Tree:
    _convert(document, document["evidence"])
    return document


def _convert(recipe: Tree, evidence: Tree) -> None:
    if recipe["class"] == "KernelUCB" and "model" in evidence:
        evidence["model"]["separates_noise"] = False
    elif recipe["class"] == "Rescaled" and "policy" in evidence:
        _convert(recipe["arguments"]["policy"], evidence["policy"])
