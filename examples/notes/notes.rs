//! The table, the route and the page.

use std::sync::Arc;

use html_escape::encode_text as escape;
use stepwise::db::Value::{Integer, Text};
use stepwise::db::{DbError, DbPool, TIMEOUT, Table};
use stepwise::http::{Method, Reply, Request, Response, Status};
use stepwise::site::{Allow, Form, Member, html_page};

const MAX_NOTE_CHARS: usize = 1000;
const NOTES_SHOWN: i64 = 100;

// ANCHOR: table
pub const TABLE: Table = Table {
    name: "notes",
    sqlite: &[
        "CREATE TABLE IF NOT EXISTS notes (
            id    INTEGER PRIMARY KEY AUTOINCREMENT,
            owner TEXT NOT NULL,
            body  TEXT NOT NULL
        )",
        "CREATE INDEX IF NOT EXISTS notes_by_owner ON notes (owner)",
    ],
    mysql: "CREATE TABLE IF NOT EXISTS notes (
        id    BIGINT PRIMARY KEY AUTO_INCREMENT,
        owner VARBINARY(512) NOT NULL,
        body  TEXT CHARACTER SET utf8mb4 NOT NULL,
        INDEX (owner)
    )",
};
// ANCHOR_END: table

// ANCHOR: route
pub fn route(request: &Request, pool: &Arc<DbPool>) -> Option<Reply> {
    let refuse = |problem| Response::error(Status::BadRequest, problem).into();
    Some(match request.path {
        "/notes" => Allow::GetAndPost.only(request, || match request.method {
            Method::Post => add(request, pool).unwrap_or_else(refuse),
            _ => Member::only(request, pool, list),
        }),
        "/notes/delete" => {
            Allow::Post.only(request, || delete(request, pool).unwrap_or_else(refuse))
        }
        _ => return None,
    })
}
// ANCHOR_END: route

// ANCHOR: add
fn add(request: &Request, pool: &Arc<DbPool>) -> Result<Reply, &'static str> {
    let body = Form::parse(&request.body)?.field("note").ok_or("The form needs one note.")?;
    let body = body.trim().to_owned();
    if !(1..=MAX_NOTE_CHARS).contains(&body.chars().count()) {
        return Err("A note needs 1 to 1,000 characters.");
    }
    Ok(Member::only(request, pool, move |member, pool| {
        let insert = "INSERT INTO notes (owner, body) VALUES (?, ?)";
        let mut connection = pool.borrow(TIMEOUT)?;
        connection.execute(insert, &[Text(&member.key), Text(&body)])?;
        Ok(back_to_the_list())
    }))
}

fn back_to_the_list() -> Response {
    Response::new(Status::SeeOther).with_field("Location", "/notes")
}
// ANCHOR_END: add

// ANCHOR: list
fn list(member: &Member, pool: &DbPool) -> Result<Response, DbError> {
    let select = "SELECT id, body FROM notes WHERE owner = ? ORDER BY id DESC LIMIT ?";
    let mut connection = pool.borrow(TIMEOUT)?;
    let rows = connection.query(select, &[Text(&member.key), Integer(NOTES_SHOWN)])?;
    drop(connection);

    let mut html = String::from(
        "<form method=post action=/notes><label>New note <input name=note required></label>\n\
         <button>Add</button></form>\n",
    );
    for row in rows {
        let (id, body) = (row.integer(0)?, escape(row.text(1)?));
        html += &format!(
            "<p>{body}</p>\n\
             <form method=post action=/notes/delete>\
             <button name=id value={id}>Delete</button></form>\n"
        );
    }
    Ok(html_page(Status::Ok, &format!("{}'s notes", member.name), html))
}
// ANCHOR_END: list

// ANCHOR: delete
fn delete(request: &Request, pool: &Arc<DbPool>) -> Result<Reply, &'static str> {
    let id = Form::parse(&request.body)?.field("id").and_then(|id| id.parse().ok());
    let id = id.ok_or("The form needs one id.")?;
    Ok(Member::only(request, pool, move |member, pool| {
        let delete = "DELETE FROM notes WHERE id = ? AND owner = ?";
        let mut connection = pool.borrow(TIMEOUT)?;
        connection.execute(delete, &[Integer(id), Text(&member.key)])?;
        Ok(back_to_the_list())
    }))
}
// ANCHOR_END: delete
