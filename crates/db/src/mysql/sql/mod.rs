//! MySQL's dialect. Values are written into the text: prepared statements cannot share a round trip, and would need
//! one statement for each size of batch.

mod batch;

use std::fmt::{self, Display, Write};

pub(super) use self::batch::Batch;
use crate::Value;
use crate::server::without_comments;

/// Prefixes each `{table}`, fills in each `?`, and quotes lower-case words, of which MySQL reserves many.
pub(super) fn statement(sql: &str, prefix: &str, params: &[Value<'_>]) -> String {
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let (sql, mut params) = (sql.replace(" AS BIGINT)", " AS SIGNED)"), params.iter());
    let (mut rest, mut written) = (sql.as_str(), String::with_capacity(2 * sql.len()));
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' => rest[1..].find('\'').map(|end| end + 2),
            '{' => rest.find('}').map(|end| end + 1),
            _ if is_in_word(first) => rest.find(|letter| !is_in_word(letter)),
            _ => Some(first.len_utf8()),
        };
        let token;
        (token, rest) = rest.split_at(length.unwrap_or(rest.len()));
        _ = match first {
            '{' => write!(written, "{prefix}{}", token.trim_matches(['{', '}'])),
            '?' => params.next().map_or(Ok(()), |value| write!(written, "{}", Literal(value))),
            'a'..='z' => write!(written, "`{token}`"),
            _ => written.write_str(token),
        };
    }
    written
}

/// Means the same whether or not the server takes a backslash as an escape.
struct Literal<'a>(&'a Value<'a>);

impl Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Null(_) => f.write_str("NULL"),
            Value::Int(number) => number.fmt(f),
            Value::Text(text) if text.contains('\\') || text.contains('\0') => write!(f, "x'{}'", hex::encode(&**text)),
            Value::Text(text) if text.contains('\'') => write!(f, "'{}'", text.replace('\'', "''")),
            Value::Text(text) => write!(f, "'{text}'"),
        }
    }
}

/// A script's statements, one by one.
pub(super) fn definitions(script: &str, prefix: &str) -> Vec<String> {
    // Every collation for text ignores case, accents or trailing spaces on one of the two servers. Bytes do not.
    let script = without_comments(script)
        .replace(" NAME", " VARBINARY(255)")
        .replace(" TEXT", " LONGTEXT")
        .replace(" CLUSTERED;", ";")
        .replace(" TRANSIENT;", ";")
        .replace("\n);", "\n) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COLLATE = utf8mb4_bin;");
    let definitions = script.split(';').map(str::trim).filter(|definition| !definition.is_empty());
    definitions.map(|definition| statement(&with_whole_index(definition), prefix, &[])).collect()
}

/// There are no partial indexes. The columns that only the condition names go first, which keeps the same rows together.
fn with_whole_index(definition: &str) -> String {
    let partial = definition.strip_prefix("CREATE INDEX ").and_then(|index| index.split_once(") WHERE "));
    let Some(((head, columns), condition)) = partial.and_then(|(index, rest)| Some((index.split_once('(')?, rest)))
    else {
        return definition.to_owned();
    };
    let columns: Vec<_> = columns.split(',').map(str::trim).collect();
    let tested = condition.split(" AND ").filter_map(|test| test.split_whitespace().next());
    let leading: Vec<_> = tested.filter(|column| !columns.contains(column)).collect();
    format!("CREATE INDEX {head}({})", [leading, columns].concat().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_values_and_words_are_quoted() {
        let values = ["it's {x} ?", "a\\'"].map(|text| Value::Text(text.into()));
        assert_eq!(
            statement("SELECT rank FROM {places} WHERE state = 'a ?' AND buyer IN (?, ?)", "p_", &values),
            "SELECT `rank` FROM p_places WHERE `state` = 'a ?' AND `buyer` IN ('it''s {x} ?', x'615c27')"
        );
    }

    #[test]
    fn a_partial_index_is_led_by_its_condition() {
        let script = "CREATE INDEX due ON {orders} (pay_by) WHERE pay_by IS NOT NULL AND status = 'HELD';";
        assert_eq!(definitions(script, "p_"), ["CREATE INDEX `due` ON p_orders (`status`, `pay_by`)"]);
    }
}
