"""The queries in DuckDB."""

import duckdb

from benchmarks.workloads.tables import EARTH_KM

SQL = {
    "light_curves": """
        WITH steps AS (
            SELECT *, mjd - lag(mjd) OVER past AS step,
                   sum(mag) OVER past - row_number() OVER past * avg(mag) OVER whole AS drift
            FROM '{0}/detections.parquet'
            WINDOW whole AS (PARTITION BY object_id),
                   past AS (PARTITION BY object_id ORDER BY mjd ROWS UNBOUNDED PRECEDING)),
        features AS (
            SELECT object_id, count(*) AS n, sum(mag / err / err) / sum(1 / err / err) AS mean,
                   median(mag) AS median,
                   quantile_cont(mag, 0.75) - quantile_cont(mag, 0.25) AS iqr,
                   max(step) AS gap, max(drift) - min(drift) AS cusum
            FROM steps GROUP BY object_id)
        SELECT features.*, coalesce(z, 'NaN') AS z
        FROM features LEFT JOIN '{0}/catalogue.parquet' USING (object_id) ORDER BY object_id""",
    "funnel": """
        WITH a AS (SELECT [e.kind FOR e IN events] AS k FROM '{0}/sessions.parquet'),
             b AS (SELECT k[list_position(k, 'view'):] AS k FROM a),
             c AS (SELECT k, k[list_position(k, 'cart'):] AS rest FROM b)
        SELECT unnest([count(k), count(rest), count(list_position(rest, 'buy'))]) AS value
        FROM c""",
    "top_urls": """
        SELECT e.url AS key, count(*) AS value
        FROM (SELECT unnest(events) AS e FROM '{0}/sessions.parquet')
        GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10""",
    "kind_counts": """
        SELECT e.kind AS key, count(*) AS value
        FROM (SELECT unnest(events) AS e FROM '{0}/sessions.parquet') GROUP BY 1 ORDER BY 2 DESC""",
    "distinct": """
        SELECT unnest([count(DISTINCT user_id), sum(list_unique([e.url FOR e IN events]))]) AS value
        FROM '{0}/sessions.parquet'""",
    "date_parts": """
        SELECT count(*) AS value FROM (SELECT unnest(events) AS e FROM '{0}/sessions.parquet')
        GROUP BY isodow(e.ts), hour(e.ts) ORDER BY isodow(e.ts), hour(e.ts)""",
    "category_revenue": """
        SELECT i.category AS key, sum(i.qty * i.price) AS value
        FROM (SELECT unnest(items) AS i FROM '{0}/orders.parquet') GROUP BY 1 ORDER BY 2 DESC""",
    "top_customers": """
        SELECT customer AS key, sum(i.qty * i.price) AS value
        FROM (SELECT customer, unnest(items) AS i FROM '{0}/orders.parquet')
        GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 100""",
    "track_lengths": """
        SELECT list_sum([2 * {1} * asin(sqrt(
                   sin(radians(s[2][2] - s[1][2]) / 2) ** 2 + cos(radians(s[1][2]))
                   * cos(radians(s[2][2])) * sin(radians(s[2][1] - s[1][1]) / 2) ** 2))
               FOR s IN list_zip(p[:-2], p[2:])]) AS value
        FROM (SELECT geometry.coordinates AS p FROM read_json('{0}/tracks.jsonl'))""",
}


class Queries:
    def __init__(self, folder):
        self.db, self.folder = duckdb.connect(config={"threads": 1}), folder

    def __getattr__(self, job):
        return lambda: self.db.sql(SQL[job].format(self.folder, EARTH_KM)).fetchnumpy()
