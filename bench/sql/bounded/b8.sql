-- A conversion: most of the input is written out again.
-- reads: click
SELECT visitor, visit, page, country, load_ms FROM click
