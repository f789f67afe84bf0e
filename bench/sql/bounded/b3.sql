-- Many groups under a long text key, and the largest of them.
-- reads: click
SELECT visit, COUNT(*) AS clicks, MAX(load_ms) AS slowest FROM click GROUP BY visit ORDER BY clicks DESC, visit LIMIT 100
