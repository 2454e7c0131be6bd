"""Six analyses of a shop's customers in plain ak/np, and synthetic data for them.

A row is a customer, with a list of orders, each with a list of items. Every number is a float64 or
an int64, and the lengths have Pareto tails: the median customer has 2 orders and the busiest has
over ten thousand, while the median order has 1 item and the largest has thousands.

Each query returns the flat values to histogram, and their weights or None. BINS gives its axis.
"""

import tempfile
from pathlib import Path

import awkward as ak
import numpy as np

CACHE = Path(tempfile.gettempdir()) / "serrate-orders"
FILES, PER_FILE, GROUP = 4, 250_000, 125_000
LONGEST = 50_000
HOUR, DAY = 3_600, 86_400
NEW_YEAR = 1_704_067_200


def late_large_orders(customers):
    """The amounts of large orders in the last quarter, outside the home region."""
    orders = customers.orders[customers.region != 0]
    chosen = (orders.amount > 50) & (orders.time >= NEW_YEAR + 274 * DAY)
    return ak.flatten(orders.amount[chosen]), None


def against_own_mean(customers):
    """Each order of a regular customer, relative to that customer's mean."""
    amounts = customers.orders.amount
    amounts = amounts[ak.num(amounts, axis=1) >= 5]
    return ak.flatten(amounts / ak.mean(amounts, axis=1)), None


def top_three_share(customers):
    """The share of a customer's spending that their three largest orders make up."""
    customers = customers[ak.num(customers.orders, axis=1) > 3]
    amounts = customers.orders.amount
    top = ak.sort(amounts, axis=1, ascending=False)[:, :3]
    return ak.sum(top, axis=1) / ak.sum(amounts, axis=1), customers.weight


def hour_of_largest(customers):
    """The local hour at which each customer placed their largest order."""
    orders = customers.orders
    largest = orders.time[ak.argmax(orders.amount, axis=1, keepdims=True)]
    return ak.flatten((largest // HOUR + customers.utc_offset) % 24, axis=None), None


def best_basket(customers):
    """The list price of each customer's dearest order that has several of some item."""
    items = customers.orders.items
    totals = ak.sum(items.price * items.quantity, axis=2)
    in_bulk = ak.any(items.quantity > 1, axis=2)
    return ak.fill_none(ak.max(totals[in_bulk], axis=1), 0.0), customers.weight


def days_between_visits(customers):
    """The days between two of a customer's first ten orders at one store, by their amount."""
    first, second = ak.unzip(ak.combinations(customers.orders[:, :10], 2))
    same_store = first.store == second.store
    days = (second.time - first.time) // DAY
    return ak.flatten(days[same_store]), ak.flatten(second.amount[same_store])


_AXES = {
    late_large_orders: (100, 0, 1000),
    against_own_mean: (100, 0, 10),
    top_three_share: (50, 0, 1),
    hour_of_largest: (24, 0, 24),
    best_basket: (100, 0, 2000),
    days_between_visits: (61, 0, 366),
}
QUERIES = {query.__name__: query for query in _AXES}
BINS = {query.__name__: axis for query, axis in _AXES.items()}


def make(n, seed):
    rng = np.random.default_rng(seed)

    def heavy_tailed(size, shape, scale, most=LONGEST):
        return np.minimum(scale * rng.pareto(shape, size), most).astype(np.int64)

    n_orders = heavy_tailed(n, 1.45, 4)
    m = int(n_orders.sum())
    n_items = 1 + heavy_tailed(m, 1.8, 1)
    k = int(n_items.sum())

    price_list = np.round(np.random.default_rng(0).lognormal(2.7, 1, 20_000), 2)
    product = heavy_tailed(k, 0.8, 200, len(price_list) - 1)
    items = ak.zip(
        {"product": product, "price": price_list[product], "quantity": rng.geometric(0.7, k)}
    )
    items = ak.unflatten(items, n_items)
    list_price = ak.to_numpy(ak.sum(items.price * items.quantity, axis=1))
    times = ak.unflatten(NEW_YEAR + rng.integers(0, 366 * DAY, m), n_orders)
    orders = {
        "time": ak.flatten(ak.sort(times, axis=1)),
        "store": heavy_tailed(m, 1.2, 3, 499),
        "amount": np.round(list_price * rng.uniform(0.7, 1, m), 2),
        "items": items,
    }
    return ak.zip(
        {
            "id": np.arange(n) + seed * n,
            "region": rng.integers(0, 12, n),
            "utc_offset": rng.integers(-8, 10, n),
            "weight": rng.lognormal(0, 0.3, n),
            "orders": ak.unflatten(ak.zip(orders, depth_limit=1), n_orders),
        },
        depth_limit=1,
    )


def paths():
    """The cached Parquet files, written on first use."""
    wanted = [CACHE / f"customers{i}.parquet" for i in range(FILES)]
    CACHE.mkdir(parents=True, exist_ok=True)
    for seed, path in enumerate(wanted):
        if not path.exists():
            customers, part = make(PER_FILE, seed), path.with_suffix(".part")
            ak.to_parquet(
                customers, part, row_group_size=GROUP, extensionarray=False, compression="zstd"
            )
            part.rename(path)
    return [str(path) for path in wanted]
