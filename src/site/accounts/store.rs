//! Accounts and logins in the database. The same statements serve SQLite and MySQL.

use std::time::{SystemTime, UNIX_EPOCH};

use super::Member;
use super::credentials::{MAX_NAME_CHARS, Name};
use super::token::{LIFETIME_SECONDS, SessionToken};
use crate::db::Value::{Integer, Text};
use crate::db::{DbError, DbGuard, DbPool, TIMEOUT};

/// What is stored about a member.
pub struct Account {
    /// As the member wrote it.
    pub name: String,
    /// A PHC string, unless somebody has tampered with it.
    pub password_hash: String,
}

// ANCHOR: find_account
/// The account with this name, in any of its spellings.
pub fn find_account(pool: &DbPool, name: &Name) -> Result<Option<Account>, DbError> {
    let select = "SELECT name, password_hash FROM stepwise_accounts WHERE name_key = ?";
    let mut connection = pool.borrow(TIMEOUT)?;
    let Some(row) = connection.query_row(select, &[Text(&name.key)])? else { return Ok(None) };
    Ok(Some(Account { name: row.text(0)?.to_owned(), password_hash: row.text(1)?.to_owned() }))
}
// ANCHOR_END: find_account

/// Stores an account and its first login, or neither.
pub fn add_account(pool: &DbPool, name: &Name, hash: &str) -> Result<SessionToken, DbError> {
    let insert = "INSERT INTO stepwise_accounts (name_key, name, password_hash) VALUES (?, ?, ?)";
    let token = SessionToken::random();
    let mut connection = pool.borrow(TIMEOUT)?;
    let result = connection.transaction(|connection| {
        connection.execute(insert, &[Text(&name.key), Text(&name.shown), Text(hash)])?;
        insert_login(connection, &token, name)
    });
    drop(connection);
    // The commit may have been done, and only its answer lost. Another connection can tell.
    let find = |mut connection| find_member(&mut connection, &token);
    let was_stored = || matches!(pool.borrow(TIMEOUT).and_then(find), Ok(Some(_)));
    match result {
        Err(error) if !(error.is_connection_lost() && was_stored()) => Err(error),
        _ => Ok(token),
    }
}

/// Also clears out expired logins, so the table cannot grow without end.
pub fn add_login(pool: &DbPool, name: &Name) -> Result<SessionToken, DbError> {
    let purge = "DELETE FROM stepwise_logins WHERE expires_at <= ?";
    let token = SessionToken::random();
    let mut connection = pool.borrow(TIMEOUT)?;
    connection.execute(purge, &[Integer(unix_time())])?;
    insert_login(&mut connection, &token, name)?;
    Ok(token)
}

fn insert_login(
    connection: &mut DbGuard,
    token: &SessionToken,
    name: &Name,
) -> Result<(), DbError> {
    let insert = "INSERT INTO stepwise_logins (token_hash, name_key, expires_at) VALUES (?, ?, ?)";
    let expiry = unix_time() + LIFETIME_SECONDS;
    connection.execute(insert, &[Text(&token.hash()), Text(&name.key), Integer(expiry)])
}

/// Whoever is logged in with `token`.
pub fn find_member(
    connection: &mut DbGuard,
    token: &SessionToken,
) -> Result<Option<Member>, DbError> {
    let select = "SELECT name_key, name FROM stepwise_logins JOIN stepwise_accounts USING (name_key) \
                  WHERE token_hash = ? AND expires_at > ?";
    let row = connection.query_row(select, &[Text(&token.hash()), Integer(unix_time())])?;
    let Some(row) = row else { return Ok(None) };
    // We never store a longer name, but we are not the only program that can write there.
    let name = row.text(1)?;
    let name = name[..name.floor_char_boundary(MAX_NAME_CHARS * char::MAX_LEN_UTF8)].to_owned();
    Ok(Some(Member { key: row.text(0)?.to_owned(), name }))
}

/// From now on `token` logs nobody in.
pub fn remove_login(pool: &DbPool, token: &SessionToken) -> Result<(), DbError> {
    let mut connection = pool.borrow(TIMEOUT)?;
    connection.execute("DELETE FROM stepwise_logins WHERE token_hash = ?", &[Text(&token.hash())])
}

fn unix_time() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64
}
