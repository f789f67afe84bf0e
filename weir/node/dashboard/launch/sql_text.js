// Reads SQL just far enough to colour it, and to tell whether a script shows rows or writes them.

const keywords = new Set(
  `ALL AND ARRAY AS ASC BEGIN BETWEEN BIGINT BOOLEAN BY BYTES CASE CAST CHAR CREATE CROSS DATE DAY DECIMAL DESC DESCRIBE
  DISTINCT DOUBLE DROP ELSE END ENFORCED EXCEPT EXECUTE EXISTS EXPLAIN FALSE FLOAT FOR FROM FULL GROUP HAVING HOUR IF IN
  INNER INSERT INT INTERSECT INTERVAL INTO IS JOIN KEY LATERAL LEFT LIKE LIMIT MAP METADATA MINUTE MONTH NOT NULL OF ON
  OR ORDER OUTER OVER OVERWRITE PARTITION PARTITIONED PRIMARY RIGHT ROW ROWS SECOND SELECT SET SHOW SMALLINT STATEMENT
  STRING TABLE TEMPORARY THEN TIME TIMESTAMP TIMESTAMP_LTZ TINYINT TRUE UNION VALUES VARCHAR VIEW VIRTUAL WATERMARK WHEN
  WHERE WITH YEAR`.split(/\s+/),
);

const tokenPattern =
  /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))|(?<string>'[^']*'?)|`[^`]*`?|(?<numeral>\d[\d.]*)|\w+|\s+|[^]/gu;

/** @param {string} script @returns {{text: string, kind?: string}[]} Together they are the whole script. */
export function tokensOf(script) {
  return Array.from(script.matchAll(tokenPattern), ({ 0: text, groups = {} }) => ({
    text,
    kind: keywords.has(text.toUpperCase()) ? "keyword" : Object.keys(groups).find((name) => groups[name]),
  }));
}

/** @param {string} script */
export function effectsOf(script) {
  const statements = tokensOf(script)
    .filter(({ text, kind }) => kind !== "comment" && text.trim() !== "")
    .map(({ text, kind }) => (kind === "keyword" || "(;".includes(text) ? text.toUpperCase() : "_"))
    .join(" ")
    .split(";")
    .map((statement) => statement.trim());
  /** @param {RegExp} pattern */
  const has = (pattern) => statements.some((statement) => pattern.test(statement));
  return {
    showsRows: has(/^(SELECT|WITH|VALUES|TABLE|SHOW|DESC|EXPLAIN|SET$|\()/),
    writes: has(/\bINSERT\b|^CREATE .*?\bTABLE\b.*\b(SELECT|VALUES|TABLE)\b/),
  };
}
