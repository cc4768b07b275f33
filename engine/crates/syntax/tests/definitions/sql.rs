use super::assert_defines;

#[test]
fn names_in_every_kind_of_quotes() {
    let text = r#"CREATE TABLE "harbour"."crane shifts" (id int);
create table if not exists `shop`.`orders` (id int);
CREATE TABLE [dbo].[Berths] (id int);
CREATE OR REPLACE VIEW `project.sales.daily` AS SELECT 1;
CREATE MATERIALIZED VIEW
  tonnage AS SELECT 1;
CREATE UNIQUE INDEX CONCURRENTLY by_day ON loads (day);
CREATE TABLE body (delimiter text);
"#;
    assert_defines(
        "a.sql",
        text,
        "1-1 Type harbour.crane shifts, 2-2 Type shop.orders, 3-3 Type dbo.Berths, \
         4-4 Type project.sales.daily, 5-6 Type tonnage, 7-7 Block by_day, 8-8 Type body",
    );
}

#[test]
fn what_only_looks_like_a_definition() {
    let text = "-- CREATE TABLE a (id int);
/* CREATE TABLE b (id int); */
SELECT 'it''s; CREATE TABLE c (id int)', 'C:\\', E'\\' CREATE TABLE d';
GRANT CREATE TABLE TO ann;
CREATE INDEX ON loads (day);
CREATE EXTENSION hstore SCHEMA public;
COPY notes FROM stdin;
1\tdon't CREATE TABLE e
\\.
COPY more FROM stdin;
CREATE TABLE real_one (id int);
";
    assert_defines("a.sql", text, "11-11 Type real_one");
}

#[test]
fn postgres() {
    let text = "CREATE FUNCTION tally() RETURNS int AS $body$
BEGIN
CREATE TEMP TABLE scratch (id int);
END $body$ LANGUAGE plpgsql;
SELECT 1;
DO $$ BEGIN
  CREATE TYPE mood AS ENUM ('ok');
END $$;
CREATE EVENT TRIGGER audit ON ddl_command_start EXECUTE FUNCTION tally();
";
    assert_defines("a.sql", text, "1-4 Function tally, 7-7 Type mood, 9-9 Function audit");
}

#[test]
fn mysql_and_sqlite() {
    let text = "DELIMITER $$
CREATE DEFINER=`root`@`localhost` PROCEDURE restock()
BEGIN
  IF low THEN SELECT 'it\\'s'; END IF;
  CREATE TEMPORARY TABLE scratch (id int);
END$$
DELIMITER ;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50001 VIEW `stock` AS select 1 */;
CREATE TRIGGER touch AFTER UPDATE ON t BEGIN
  UPDATE t SET a = CASE WHEN b THEN 1 END;
END;
SELECT 1;
";
    assert_defines("a.sql", text, "2-6 Function restock, 8-9 Type stock, 10-12 Function touch");
}

#[test]
fn transact_sql_and_oracle() {
    let text = "CREATE TABLE ships (id int)
INSERT INTO ships VALUES (1)
GO
CREATE OR ALTER PROC dbo.dock AS
  BEGIN TRAN;
  SELECT 1;
GO
CREATE OR REPLACE PACKAGE BODY port IS
  PROCEDURE unload IS
  BEGIN
    NULL;
  END unload;
END port;
/
SELECT 1;
";
    assert_defines("a.sql", text, "1-1 Type ships, 4-6 Function dbo.dock, 8-13 Type port, +unload");
}
