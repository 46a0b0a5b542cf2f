//! What a query returns.

use super::DbError;

/// A larger result is an error, so that nothing in a database can use up the server's memory.
pub const MAX_RESULT_BYTES: usize = 4 * 1024 * 1024;

/// One row of a result. Columns are numbered from 0, in the order that the query names them.
#[derive(Clone, Debug, PartialEq)]
pub struct Row(pub Vec<Cell>);

/// One column of one row. Nothing makes SQLite keep to a column's declared type.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// SQL's `NULL`.
    Null,
    /// A whole number.
    Integer(i64),
    /// A floating-point number.
    Real(f64),
    /// Text or binary data, which MySQL sends alike.
    Bytes(Vec<u8>),
}

impl Row {
    /// The column as text. It is an error if it is missing, or holds anything else.
    pub fn text(&self, column: usize) -> Result<&str, DbError> {
        match self.0.get(column) {
            Some(Cell::Bytes(bytes)) if let Ok(text) = str::from_utf8(bytes) => Ok(text),
            _ => Err(DbError::Failed(format!("column {column} of a row is not UTF-8 text"))),
        }
    }

    /// The column as a whole number. It is an error if it is missing, or holds anything else.
    pub fn integer(&self, column: usize) -> Result<i64, DbError> {
        match self.0.get(column) {
            Some(&Cell::Integer(number)) => Ok(number),
            _ => Err(DbError::Failed(format!("column {column} of a row is not an integer"))),
        }
    }

    fn memory(&self) -> usize {
        let content = |cell: &Cell| if let Cell::Bytes(bytes) = cell { bytes.len() } else { 0 };
        size_of::<Self>() + size_of_val(&self.0[..]) + self.0.iter().map(content).sum::<usize>()
    }
}

/// Takes rows until there are no more, or too many.
pub(super) fn collect_rows(
    rows: impl Iterator<Item = Result<Row, DbError>>,
) -> Result<Vec<Row>, DbError> {
    let (mut all, mut total) = (Vec::new(), 0);
    for row in rows {
        let row = row?;
        total += row.memory();
        if total > MAX_RESULT_BYTES {
            return Err(result_too_large());
        }
        all.push(row);
    }
    Ok(all)
}

pub(super) fn result_too_large() -> DbError {
    DbError::Failed(format!("a result or a value is over {} MiB", MAX_RESULT_BYTES >> 20))
}
