-- Few groups.
-- reads: click
SELECT country, COUNT(*) AS clicks, SUM(load_ms) AS load_ms, MIN(page) AS first_page FROM click GROUP BY country
