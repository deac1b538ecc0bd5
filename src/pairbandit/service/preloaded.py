"""Imported by the fork server, so that its children start with the default policy's compiled loops loaded."""

from pairbandit.service.children import warm_up

warm_up("recommender")
