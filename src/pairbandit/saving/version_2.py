"""Converts a saved document from format 2 to format 3.

This file speaks only of those two formats, never of today's classes, so it does not change when they do.
"""

import numpy as np

from pairbandit.saving.fields import Tree


def converted(document: Tree) -> Tree:
    _convert(document, document["evidence"])
    return document


def _convert(recipe: Tree, evidence: Tree) -> None:
    if recipe["class"] == "KernelUCB" and "model" in evidence:
        evidence["model"]["separates_noise"] = False
    elif recipe["class"] == "Recommender":
        evidence["model"] = _as_hurdle(evidence["model"], recipe["arguments"]["reward"] == "binary")
        evidence["impressions"] = {"count": 0, "delays": [], "waiting": [[]], "rewarded": []}
    elif recipe["class"] == "ItemThompson":
        evidence["positions"] = {"tallies": np.zeros((0, 2))}
    elif recipe["class"] == "Rescaled" and "policy" in evidence:
        _convert(recipe["arguments"]["policy"], evidence["policy"])


def _as_hurdle(model: Tree, of_clicks: bool) -> Tree:
    """Wrap `Recommender`'s single model as a hurdle model, which has one part for chances and one for sizes.

    A model of clicks becomes the first part. A model of real rewards becomes the second: it has learned zero rewards as
    sizes, and goes on doing so.
    """
    return {
        "separates_zeros": of_clicks, "sizes_vary": not of_clicks, "usual_size": 1.0, "alike": 100,
        "has_zeros": of_clicks, "has_losses": False, "chances": model if of_clicks else None,
        "sizes": None if of_clicks else model, "positions": {"tallies": np.zeros((0, 2))},
    }  # fmt: skip
