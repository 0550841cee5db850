"""Putting the entries of several logs in the order of their times."""

from duckdb import DuckDBPyConnection


def merge_keys(rows: str) -> str:
    """Given rows of `part`, `position` and `time`, return SQL for each `position` and its `key`.

    A key is the latest time so far in its part, so that a part's entries keep their order. A time
    after the part's last is taken for a stray, or it would hold back all that follows it.
    """
    return f"""
        WITH timed AS MATERIALIZED (SELECT part, position, time FROM {rows}),
        ends AS (
            SELECT part, min(time) AS first, arg_max(time, position) AS last
            FROM timed GROUP BY part
        )
        SELECT position, coalesce(
            max(if(time > last, last, time)) OVER (
                PARTITION BY part ORDER BY position ROWS UNBOUNDED PRECEDING
            ),
            first,
            TIMESTAMP '0001-01-01'
        ) AS key
        FROM timed JOIN ends USING (part)
    """


def merge(db: DuckDBPyConnection, time: str) -> bool:
    """If parts of `placed` overlap in time, make the table `merged`, of `position` and `rank`."""
    rows = f"(SELECT part, position, {time} AS time FROM placed)"
    ((overlaps,),) = db.execute(f"""
        SELECT bool_or(first < before) FROM (
            SELECT min(time) AS first, lag(max(time)) OVER (ORDER BY min(position)) AS before
            FROM {rows} WHERE time IS NOT NULL GROUP BY part
        )
    """).fetchall()
    if overlaps:
        db.execute(f"""
            CREATE TABLE merged AS
            SELECT position, row_number() OVER (ORDER BY key, position) AS rank
            FROM ({merge_keys(rows)})
        """)
    return bool(overlaps)
