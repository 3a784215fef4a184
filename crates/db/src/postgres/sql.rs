//! PostgreSQL's dialect. A batch is one statement, with an array for each column.

use crate::Table;
use crate::backend::Change;
use crate::server::without_comments;

/// Turns `{table}` into a qualified name, and each `?` into a numbered parameter.
pub(super) fn statement(sql: &str, namespace: &str) -> String {
    let named = sql.replace('{', &format!("{namespace}.")).replace('}', "");
    let mut parts = named.split('?');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.zip(1..).fold(first, |sql, (part, number)| format!("{sql}${number}{part}"))
}

pub(super) fn find(table: &Table, width: usize, lock: bool) -> String {
    let key = table.key()[..width].join(", ");
    let filter = match width {
        1 => format!("{key} = ANY(?)"),
        _ => format!("({key}) IN (SELECT * FROM {})", unnest(width)),
    };
    let lock = if lock { format!(" ORDER BY {} FOR UPDATE", table.key().join(", ")) } else { String::new() };
    format!("{} WHERE {filter}{lock}", table.select())
}

pub(super) fn change(table: &Table, change: Change) -> String {
    let (name, columns, rows) = (table.name, table.columns.join(", "), unnest(table.columns.len()));
    let same_key =
        table.key().iter().map(|key| format!("stored.{key} = given.{key}")).collect::<Vec<_>>().join(" AND ");
    let update = |assign: fn(&&str) -> String| {
        let fields = table.fields().iter().map(assign).collect::<Vec<_>>().join(", ");
        format!("UPDATE {{{name}}} AS stored SET {fields} FROM {rows} AS given ({columns}) WHERE {same_key}")
    };
    match change {
        Change::Insert => format!("INSERT INTO {{{name}}} ({columns}) SELECT * FROM {rows}"),
        Change::Update => update(|field| format!("{field} = given.{field}")),
        Change::Add => update(|field| format!("{field} = stored.{field} + given.{field}")),
        Change::Delete => {
            format!("DELETE FROM {{{name}}} AS stored USING {rows} AS given ({columns}) WHERE {same_key}")
        }
    }
}

fn unnest(columns: usize) -> String {
    format!("unnest(?{})", ", ?".repeat(columns - 1))
}

pub(super) fn definitions(script: &str, namespace: &str) -> String {
    let script: String = without_comments(script).split_inclusive(';').map(with_storage).collect();
    statement(&script.replace(" NAME", " TEXT COLLATE \"C\""), namespace)
}

fn with_storage(definition: &str) -> String {
    if let Some(table) = definition.strip_suffix(" CLUSTERED;") {
        // Room on each page lets an update stay there and leave the indexes alone.
        return format!("{table} WITH (fillfactor = 85);");
    }
    let Some(table) = definition.strip_suffix(" TRANSIENT;") else { return definition.to_owned() };
    // By default autovacuum waits for a fifth of the rows to be dead.
    const VACUUM: &str =
        "autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0";
    let name = table.split_whitespace().find(|word| word.starts_with('{')).unwrap_or_default();
    let texts = table.lines().filter_map(|line| line.split_once(" TEXT")).map(|(column, _)| column.trim());
    let alter = |how: &str| {
        texts.clone().map(|column| format!("ALTER TABLE {name} ALTER {column} SET {how};")).collect::<String>()
    };
    // Only LZ4 takes less time than it saves in writing, and not every server has it.
    let (quickly, not_at_all) = (alter("COMPRESSION lz4"), alter("STORAGE EXTERNAL"));
    format!("{table} WITH ({VACUUM}); DO $$ BEGIN EXECUTE '{quickly}'; EXCEPTION WHEN OTHERS THEN {not_at_all} END $$;")
}
