"""The bilinear model over ids and sparse features, in the style of Matchbox (Stern, Herbrich and Graepel, 2009)."""
