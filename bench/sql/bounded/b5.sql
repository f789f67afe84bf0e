-- A join, then groups.
-- reads: auction bid
SELECT a.category, COUNT(*) AS bids, MAX(b.price) AS highest
FROM bid b JOIN auction a ON a.id = b.auction WHERE b.price > a.reserve GROUP BY a.category
