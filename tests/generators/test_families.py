import numpy as np
import pytest

from generators import check_family
from generators._families import FAMILIES
from generators._families.sine import Sines


@pytest.mark.parametrize("name", FAMILIES.names())
def test_every_family_keeps_the_contract(name):
    check_family(name)


class Understated(Sines):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.lipschitz = self.lipschitz / 4


class Unseeded(Sines):
    draws = np.random.default_rng(0)

    def __init__(self, support, matched, rng):
        super().__init__(support, matched, self.draws)


class Narrow(Sines):
    def __call__(self, z):
        return super().__call__(z)[:, :3]


class Unfinished:
    def __init__(self, *_):
        raise NotImplementedError("later")


@pytest.fixture(autouse=True)
def importable(own_module):
    own_module("own_families", Understated, Unseeded, Narrow, Unfinished)


@pytest.mark.parametrize(("name", "cause"), [("Understated", "must bound"), ("Unseeded", "a seed")])
def test_the_contract_can_fail(name, cause):
    with pytest.raises(AssertionError, match=cause):
        check_family(f"own_families:{name}")


@pytest.mark.parametrize(
    ("family", "cause"),
    [
        ("cosine", "choose from sine, tanh"),
        ("own_families:Narrow", "gives f(z) of shape (3, 3), not (3, 32)"),
        ("own_families:Unfinished", "raised NotImplementedError: later"),
        ("own_families:Absent", "has no family 'Absent'"),
    ],
)
def test_a_faulty_family_gets_one_line(command, tmp_path, family, cause):
    command("generators", "--family", family, "--out", tmp_path / "a.npz").refused(cause)
