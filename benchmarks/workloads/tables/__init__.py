"""Nine everyday queries across rows, on nested data, with a module for each engine.

Every query returns a dict of NumPy columns in a fixed order.
"""

EARTH_KM = 6371.0
QUERIES = (
    "light_curves",
    "funnel",
    "top_urls",
    "kind_counts",
    "distinct",
    "date_parts",
    "category_revenue",
    "top_customers",
    "track_lengths",
)
