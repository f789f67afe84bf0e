-- First row by event time under a long text key: where each visit began.
-- reads: click
-- result: updating
CREATE TABLE sink (visit STRING, page STRING, country STRING) WITH ($sink);

INSERT INTO sink
SELECT visit, page, country
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY visit ORDER BY ts) AS place FROM click)
WHERE place = 1;
