"""What the fork server imports, so that each of its children starts with the usual policy's loops loaded."""

from pairbandit.service.children import warm_up

warm_up("recommender")
