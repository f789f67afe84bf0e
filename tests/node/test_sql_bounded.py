"""Joins and OVER in batch mode, on inputs of many batches."""

import pytest

from driver import Weir, lines_in

ROWS = 60_000


def job(weir: Weir, query: str, rows: int = ROWS) -> str:
    weir.write(
        "job.sql",
        f"""CREATE TABLE large (n INT) WITH (
              'connector' = 'datagen', 'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{rows}');
            CREATE VIEW keyed AS SELECT n, NULLIF(MOD(n, 4), 0) AS k FROM large;
            CREATE VIEW few (k) AS VALUES (1), (1), (2), (7);
            CREATE TABLE result_rows WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv') AS {query}""",
    )
    return "job.sql"


@pytest.mark.parametrize(
    ("source", "quarters", "more"),
    [
        ("keyed JOIN few USING (k)", 3, 0),
        ("keyed LEFT JOIN few USING (k)", 5, 0),
        ("few LEFT JOIN keyed USING (k)", 3, 1),
        ("few FULL JOIN keyed USING (k)", 5, 1),
        ("keyed WHERE k IN (SELECT k FROM few)", 2, 0),
        ("keyed WHERE NOT EXISTS (SELECT 1 FROM few WHERE few.k = keyed.k)", 2, 0),
    ],
)
def test_a_join_goes_on_after_one_table_has_ended(weir: Weir, source: str, quarters: int, more: int) -> None:
    weir.run("run", job(weir, f"SELECT COUNT(*) AS total FROM {source}"), "-p", "2").expect(0)
    assert lines_in(weir.out) == [str(ROWS // 4 * quarters + more)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT n, k FROM few FULL JOIN keyed USING (k)",
        "SELECT n, LEAD(n) OVER w AS next_n, SUM(n) OVER w AS total FROM keyed WINDOW w AS (PARTITION BY k ORDER BY n)",
    ],
)
def test_faults_change_no_result(weir: Weir, query: str) -> None:
    weir.run("simulate", job(weir, query, 2000), "--seeds", "10").expect(0)
