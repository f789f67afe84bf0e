-- A running sum for each key.
-- reads: payment
SELECT id, visitor FROM (
  SELECT id, visitor, SUM(amount) OVER (PARTITION BY visitor ORDER BY id) AS spent FROM payment) t
WHERE spent > 12000
