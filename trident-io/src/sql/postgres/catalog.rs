//! What the server knows of a table.

use std::collections::HashMap;

use tokio_postgres::types::Type;

use super::session::Session;
use super::wire;
use crate::sql::Result;
use crate::sql::backend::{Description, list, quote};
use crate::sql::claims::CLAIMS;
use crate::sql::columns::{Column, Kind, choices};

const TABLE: &str = "
    SELECT c.oid, n.nspname::text, c.relname::text, c.relkind <> 'v' AND NOT c.relrowsecurity AND NOT c.relhasrules,
           EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal),
           EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid)
           OR (SELECT count(*) <> 1 FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion))
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid = coalesce(to_regclass($1), to_regclass($2))";

const ALL_TABLES: &str = "
    SELECT CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text ELSE n.nspname || '.' || c.relname END
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)' ORDER BY 1";

const COLUMNS: &str = "
    SELECT attname::text, format_type(atttypid, atttypmod), attnotnull,
           atthasdef OR attidentity <> '' OR typdefault IS NOT NULL, attgenerated <> '' OR attidentity = 'a',
           CASE WHEN NOT collisdeterministic THEN format('%s.%I', collnamespace::regnamespace, collname) END,
           EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indkey[0] = attnum AND indisvalid AND indpred IS NULL)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_collation c ON c.oid = attcollation
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

const BYTEWISE: [Type; 8] =
    [Type::BOOL, Type::INT2, Type::INT4, Type::INT8, Type::TEXT, Type::VARCHAR, Type::BYTEA, Type::DATE];

#[derive(Debug, Default)]
pub(super) struct Relation {
    pub quoted: String,
    pub claims: String,
    /// `COPY` does not go through views, rules or row security.
    pub takes_copy: bool,
    /// Whether one row may depend on another with another key, by a foreign key or a second unique index.
    pub rows_interact: bool,
    columns: HashMap<String, Details>,
}

#[derive(Debug)]
struct Details {
    /// Its type with no domain and no length: a cast to those would cut text short.
    of: Type,
    /// Its collation, if that takes different text for equal.
    collation: Option<String>,
    leads_index: bool,
}

impl Relation {
    /// A `FROM` item `given`, of one array parameter for each column, with the columns `c0`, `c1`, … and `place`.
    pub fn unnest(columns: &[Column]) -> String {
        let arrays =
            columns.iter().zip(1..).map(|(column, n)| format!("${n}::{}[]", wire::carrier(column.kind)));
        let names = list((0..columns.len()).map(|place| format!("c{place}")));
        format!("unnest({}) WITH ORDINALITY AS given({names}, place)", list(arrays))
    }

    /// One column of [`Self::unnest`], in the type of `column`.
    pub fn given(&self, place: usize, column: &Column) -> String {
        let of = &self.columns[&column.name].of;
        format!("given.c{place}::{}.{}", quote(of.schema()), quote(of.name()))
    }

    /// The same as the column would compare it: rounded to its scale, or under its collation.
    pub fn compared(&self, place: usize, column: &Column) -> String {
        let value = match column.kind {
            Kind::Text => self.given(place, column),
            _ => format!("given.c{place}::{}", column.declared),
        };
        match &self.columns[&column.name].collation {
            Some(collation) => format!("{value} COLLATE {collation}"),
            None => value,
        }
    }

    /// Whether the column's values are equal only if their bytes are. Only the server knows that 1.0 is 1.00.
    pub fn is_bytewise(&self, column: &Column) -> bool {
        let Details { of, collation, .. } = &self.columns[&column.name];
        BYTEWISE.contains(of) && collation.is_none()
    }

    pub fn leads_index(&self, column: &Column) -> bool {
        self.columns[&column.name].leads_index
    }
}

pub(super) fn describe(session: &mut Session, wanted: &str) -> Result<(Relation, Description)> {
    let in_schema = wanted.split_once('.').map(|(schema, name)| format!("{}.{}", quote(schema), quote(name)));
    let Some(table) = session.query(TABLE, &[&quote(wanted), &in_schema])?.pop() else {
        let known: Vec<String> = session.query(ALL_TABLES, &[])?.iter().map(|row| row.get(0)).collect();
        let cause = format!("the database has no table {wanted:?}{}", choices("tables", wanted, &known));
        return Err(session.error(cause).into());
    };
    let (oid, schema, name): (u32, _, String) = (table.get(0), quote(table.get(1)), table.get(2));
    let (quoted, claims) = (format!("{schema}.{}", quote(&name)), format!("{schema}.{CLAIMS}"));
    // A trigger may fill a column in.
    let has_triggers: bool = table.get(4);
    let all = session.prepare(&format!("SELECT * FROM {quoted}"))?;
    let types: HashMap<_, _> =
        all.columns().iter().map(|c| (c.name().to_owned(), c.type_().clone())).collect();
    let mut details = HashMap::new();
    let columns = session.query(COLUMNS, &[&oid])?.into_iter().filter_map(|row| {
        let (name, is_not_null, has_default): (String, bool, bool) = (row.get(0), row.get(2), row.get(3));
        let of = types.get(&name)?;
        details
            .insert(name.clone(), Details { of: of.clone(), collation: row.get(5), leads_index: row.get(6) });
        Some(Column {
            kind: wire::kind_of(of),
            name,
            declared: row.get(1),
            takes_null: !is_not_null,
            is_required: is_not_null && !has_default && !has_triggers,
            is_generated: row.get(4),
        })
    });
    let columns = columns.collect();
    let relation = Relation {
        quoted: quoted.clone(),
        claims: claims.clone(),
        takes_copy: table.get(3),
        rows_interact: table.get(5),
        columns: details,
    };
    Ok((relation, Description { name, quoted, claims, columns, refuses_nul: true }))
}
