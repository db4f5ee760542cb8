"""Times the router and its peers. One that has not learned fails; a slow one is only reported."""

from collections import Counter

import pytest

from benches import router

pytestmark = pytest.mark.timeout(1800)


@pytest.mark.parametrize("name", router.DATA_SETS)
def test_router(capsys, pytestconfig, name):
    if name != "simulated" and not router.REAL_REQUESTS.exists():
        pytest.skip(f"the real requests are not in {router.REAL_REQUESTS}")
    scale = pytestconfig.getoption("scale")
    seconds = pytestconfig.getoption("seconds") * min(scale, 1)
    train, val = router.splits(name, scale)
    contenders = list(router.CONTENDERS.items())[
        : 2 if pytestconfig.getoption("one_peer") else None
    ]
    results = {who: router.measure(prepare(train), val, seconds) for who, prepare in contenders}

    by_chance = max(Counter(val["destination"].to_pylist()).values()) / len(val)
    assert min(result.accuracy for result in results.values()) > 2 * by_chance
    table, folder = router.markdown(name, results), pytestconfig.getoption("results")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"router-{name}.md").write_text(table, encoding="utf-8")
    with capsys.disabled():
        print(f"\n{table}")
