"""The built-in policies. One line here makes a class public, gives it its names, and lets it be saved."""

from pairbandit.policies import base as _base
from pairbandit.policies.bandit_pca import BanditPCA as BanditPCA
from pairbandit.policies.epsilon_falb import EpsilonFALB as EpsilonFALB
from pairbandit.policies.estr import ESTR as ESTR
from pairbandit.policies.isse import ISSE as ISSE
from pairbandit.policies.item_lin_ucb import ItemLinUCB as ItemLinUCB
from pairbandit.policies.item_thompson import ItemThompson as ItemThompson
from pairbandit.policies.kernel_ucb import KernelUCB as KernelUCB
from pairbandit.policies.linear_thompson import LinearThompson as LinearThompson
from pairbandit.policies.low_estr import LowESTR as LowESTR
from pairbandit.policies.low_oful import LowOFUL as LowOFUL
from pairbandit.policies.low_pop_art import LPAESTR as LPAESTR
from pairbandit.policies.low_pop_art import LPAETC as LPAETC
from pairbandit.policies.low_rank_thompson import LowRankThompson as LowRankThompson
from pairbandit.policies.low_rank_ucb import LowRankUCB as LowRankUCB
from pairbandit.policies.ofuglb import OFUGLB as OFUGLB
from pairbandit.policies.oful import OFUL as OFUL
from pairbandit.policies.popularity import Popularity as Popularity
from pairbandit.policies.rage import RAGE as RAGE
from pairbandit.policies.rank_1_elim import Rank1Elim as Rank1Elim
from pairbandit.policies.rank_oracle_ucb import RankOracleUCB as RankOracleUCB
from pairbandit.policies.recommender import Recommender as Recommender
from pairbandit.policies.rescaled import Rescaled as Rescaled
from pairbandit.policies.top_two import TopTwo as TopTwo
from pairbandit.policies.uniform import Uniform as Uniform
from pairbandit.policies.unimodal_thompson import UnimodalThompson as UnimodalThompson

CLASSES: dict[str, type[_base.BasePolicy]] = {name: kind for name, kind in globals().items() if isinstance(kind, type)}
#: Each command-line name's class, and the constructor arguments that the name implies. Names are not inherited.
NAMES = {name: (kind, settled) for kind in CLASSES.values() for name, settled in vars(kind).get("_names", {}).items()}
