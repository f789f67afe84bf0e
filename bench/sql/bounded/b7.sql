-- Text functions and a pattern.
-- reads: click
SELECT UPPER(SUBSTRING(page, 2, 2)) AS section, COUNT(*) AS clicks FROM click
WHERE details LIKE '%tablet%' GROUP BY UPPER(SUBSTRING(page, 2, 2))
