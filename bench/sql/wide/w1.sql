-- Wide rows: of a hundred answers, all go through a window top-1 and out again.
-- reads: survey
-- result: append
CREATE TABLE sink (
  a0 INT, a1 INT, a2 INT, a3 STRING, a4 INT, a5 INT, a6 INT, a7 STRING, a8 INT, a9 INT, a10 INT, a11 STRING, a12 INT,
  a13 INT, a14 INT, a15 STRING, a16 INT, a17 INT, a18 INT, a19 STRING, a20 INT, a21 INT, a22 INT, a23 STRING, a24 INT,
  a25 INT, a26 INT, a27 STRING, a28 INT, a29 INT, a30 INT, a31 STRING, a32 INT, a33 INT, a34 INT, a35 STRING, a36 INT,
  a37 INT, a38 INT, a39 STRING, a40 INT, a41 INT, a42 INT, a43 STRING, a44 INT, a45 INT, a46 INT, a47 STRING, a48 INT,
  a49 INT, a50 INT, a51 STRING, a52 INT, a53 INT, a54 INT, a55 STRING, a56 INT, a57 INT, a58 INT, a59 STRING, a60 INT,
  a61 INT, a62 INT, a63 STRING, a64 INT, a65 INT, a66 INT, a67 STRING, a68 INT, a69 INT, a70 INT, a71 STRING, a72 INT,
  a73 INT, a74 INT, a75 STRING, a76 INT, a77 INT, a78 INT, a79 STRING, a80 INT, a81 INT, a82 INT, a83 STRING, a84 INT,
  a85 INT, a86 INT, a87 STRING, a88 INT, a89 INT, a90 INT, a91 STRING, a92 INT, a93 INT, a94 INT, a95 STRING, a96 INT,
  a97 INT, a98 INT, a99 STRING
) WITH ($sink);

INSERT INTO sink
SELECT
  a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18, a19, a20, a21, a22, a23, a24,
  a25, a26, a27, a28, a29, a30, a31, a32, a33, a34, a35, a36, a37, a38, a39, a40, a41, a42, a43, a44, a45, a46, a47,
  a48, a49, a50, a51, a52, a53, a54, a55, a56, a57, a58, a59, a60, a61, a62, a63, a64, a65, a66, a67, a68, a69, a70,
  a71, a72, a73, a74, a75, a76, a77, a78, a79, a80, a81, a82, a83, a84, a85, a86, a87, a88, a89, a90, a91, a92, a93,
  a94, a95, a96, a97, a98, a99
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, a3 ORDER BY a0 DESC, a1, a2) AS place
  FROM TABLE(TUMBLE(TABLE survey, DESCRIPTOR(ts), INTERVAL '10' SECOND)))
WHERE place = 1;
