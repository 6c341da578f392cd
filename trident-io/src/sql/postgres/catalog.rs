//! What the server knows of a table.

use std::collections::{HashMap, HashSet};

use tokio_postgres::types::Type;

use super::session::Session;
use super::wire;
use crate::sql::Result;
use crate::sql::backend::{Description, list, quote};
use crate::sql::claims::CLAIMS;
use crate::sql::columns::{Column, choices};

const TABLE: &str = "
    SELECT c.oid, n.nspname::text, c.relname::text, c.relkind <> 'v' AND NOT c.relrowsecurity AND NOT c.relhasrules,
           EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid = coalesce(to_regclass($1), to_regclass($2))";

const ALL_TABLES: &str = "
    SELECT CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text ELSE n.nspname || '.' || c.relname END
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)' ORDER BY 1";

const COLUMNS: &str = "
    SELECT attname::text, format_type(atttypid, atttypmod), attnotnull,
           atthasdef OR attidentity <> '' OR typdefault IS NOT NULL, attgenerated <> '' OR attidentity = 'a',
           collisdeterministic IS NOT FALSE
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
    /// Each column's type, with no domain and no length: a cast to those would cut text short.
    pub types: HashMap<String, Type>,
    /// The columns whose values are equal only if their bytes are. Only the server knows that 1.0 is 1.00.
    pub bytewise: HashSet<String>,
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
        let of = &self.types[&column.name];
        format!("given.c{place}::{}.{}", quote(of.schema()), quote(of.name()))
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
    let mut bytewise = HashSet::new();
    let columns = session.query(COLUMNS, &[&oid])?.into_iter().filter_map(|row| {
        let (name, is_not_null, has_default): (String, bool, bool) = (row.get(0), row.get(2), row.get(3));
        let of = types.get(&name)?;
        if BYTEWISE.contains(of) && row.get(5) {
            bytewise.insert(name.clone());
        }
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
        types,
        bytewise,
    };
    Ok((relation, Description { name, quoted, claims, columns, refuses_nul: true }))
}
