-- A filter and a few sums.
-- reads: bid
SELECT COUNT(*) AS bids, SUM(price) AS total, MAX(bidder) AS last_bidder FROM bid WHERE price > 50000 AND channel <> 'Apple'
