"""The surrogate that is used unless another is given."""

from pairbandit.models.gp.surrogate import GaussianProcess
from pairbandit.models.surrogate import Surrogate

DEFAULT_SURROGATE: Surrogate = GaussianProcess()
