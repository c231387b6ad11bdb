import pytest

import priory
from tests.helpers import may_warn
from tests.pymc import posteriordb


@may_warn
@pytest.mark.long
@pytest.mark.parametrize("name", [*posteriordb.REGRESSIONS, *posteriordb.OTHERS])
def test_default_settings_recover_the_reference(name, data_folder):
    data, reference = posteriordb.read(data_folder, name)
    target, quantities = posteriordb.density(name, data)
    for sampler in [priory.nuts, priory.metropolis][: 1 + (target.ndim <= 10)]:
        posteriordb.assert_recovers(quantities(sampler(target, rng=0).draws), reference)
