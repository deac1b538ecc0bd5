"""The bilinear model over ids and sparse features, in the style of Matchbox (Stern, Herbrich and Graepel, 2009).

Start with `hurdle.py`, the recommender's model, which is made of one or two of the `EmbeddingModel` in `model.py`.
Items are hashed in `descriptions.py`, and become weighted rows of `table.py` in `inputs.py`. `learning.py` updates
those rows. `catalogue.py` and `scanning.py` are the fast path that scores one user against many items.
"""
