-- Distinct counts.
-- reads: bid
SELECT channel, COUNT(DISTINCT bidder) AS bidders, COUNT(DISTINCT auction) AS auctions FROM bid GROUP BY channel
