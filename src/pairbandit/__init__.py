"""Bilinear bandits: find the best pairs from two lists in as few tries as possible.

The public names are listed in `__init__.pyi`. Each loads on first use, so that importing the package is quick.
"""

import lazy_loader

from pairbandit._version import VERSION

__version__ = VERSION
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
