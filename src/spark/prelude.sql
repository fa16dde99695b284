SET spark.sql.ansi.enabled = true;
SET spark.sql.variable.substitute = false;
SET spark.sql.session.timeZone = UTC;
SET spark.sql.parser.escapedStringLiterals = false;
SET spark.sql.sources.partitionColumnTypeInference.enabled = false;
SET spark.sql.csv.parser.columnPruning.enabled = false;
SET spark.sql.csv.filterPushdown.enabled = false;
SET spark.sql.adaptive.optimizer.excludedRules = org.apache.spark.sql.execution.adaptive.AQEPropagateEmptyRelation;

CREATE OR REPLACE TEMPORARY FUNCTION tenon_trim(cell STRING) RETURNS STRING
RETURN btrim(cell, ' \t\n\r\u000C');

CREATE OR REPLACE TEMPORARY FUNCTION tenon_is_missing(cell STRING) RETURNS BOOLEAN
RETURN lower(cell) IN ('', 'na', 'n/a', '#n/a', 'nan', 'null', '\\n');

CREATE OR REPLACE TEMPORARY FUNCTION tenon_is_number(cell STRING) RETURNS BOOLEAN
RETURN cell RLIKE '\\A(?=[^eE]*\\d)[-+\u2212]?(\\d*|\\d{1,3}([,. \u0027\u00A0\u202F\u2019]\\d{2,3})+)([.,]\\d*)?([eE][-+]?\\d+)?\\z';

CREATE OR REPLACE TEMPORARY FUNCTION tenon_number(cell STRING) RETURNS DECIMAL(38, 18)
RETURN CASE
  WHEN cell RLIKE '\\A[-+]?(\\d{1,20}(\\.\\d{0,18})?|\\.\\d{1,18})\\z' THEN CAST(cell AS DECIMAL(38, 18))
  WHEN NOT tenon_is_missing(cell) THEN raise_error(concat('"', cell, '" is not a plain number, with up to 20 digits before a point and 18 after'))
END;

CREATE OR REPLACE TEMPORARY FUNCTION tenon_scale(cell STRING) RETURNS BIGINT
RETURN length(regexp_extract(cell, '\\.(\\d*)', 1));

CREATE OR REPLACE TEMPORARY FUNCTION tenon_sum(total STRING, scale BIGINT) RETURNS STRING
RETURN left(total, length(total) - IF(scale = 0, 19, 18 - scale));

CREATE OR REPLACE TEMPORARY FUNCTION tenon_divide(units DECIMAL(32, 0), cells BIGINT) RETURNS STRING
RETURN CAST(CAST((units - units % cells) / cells AS DECIMAL(32, 0)) AS STRING);

CREATE OR REPLACE TEMPORARY FUNCTION tenon_point(digits STRING, scale BIGINT) RETURNS STRING
RETURN regexp_replace(concat(repeat('0', scale + 1 - length(digits)), digits), concat('(\\d{', scale, '})\\z'), '.$1');

CREATE OR REPLACE TEMPORARY FUNCTION tenon_mean(total STRING, scale BIGINT, cells BIGINT) RETURNS STRING
RETURN regexp_replace(concat(IF(startswith(total, '-'), '-', ''), tenon_point(
  tenon_divide(CAST(concat(translate(total, '-.', ''), '0000000000') AS DECIMAL(32, 0)) + cells DIV 2, cells), scale + 10
)), '\\.?0*\\z|\\A-(?=0\\.0*\\z)', '');

CREATE OR REPLACE TEMPORARY FUNCTION tenon_shift(digits STRING, exponent INT) RETURNS STRING
RETURN IF(exponent < 0, concat('0.', repeat('0', -exponent - 1), digits),
  concat(rpad(digits, exponent + 1, '0'), '.', substring(digits, exponent + 2)));

CREATE OR REPLACE TEMPORARY FUNCTION tenon_float(text STRING) RETURNS STRING
RETURN regexp_replace(replace(IF(text RLIKE '\\A-?\\d\\.\\d+E-?\\d+\\z', concat(IF(startswith(text, '-'), '-', ''),
  tenon_shift(translate(substring_index(text, 'E', 1), '-.', ''), try_cast(regexp_extract(text, 'E(.*)', 1) AS INT))
), text), 'Infinity', 'inf'), '\\.0*\\z|(\\.\\d*[1-9])0+\\z', '$1');
