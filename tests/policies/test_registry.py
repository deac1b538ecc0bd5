import runpy
from pathlib import Path

import pairbandit as pb
from pairbandit.policies import registry


def test_a_subclass_without_names_of_its_own_does_not_take_its_parent_s(tmp_path):
    source = Path(registry.__file__).read_text("utf-8")
    (tmp_path / "registry.py").write_text(source.replace("\nCLASSES", "\nclass Variant(KernelUCB): ...\nCLASSES", 1))
    assert runpy.run_path(str(tmp_path / "registry.py"))["NAMES"]["kernel-ucb"][0] is pb.KernelUCB
