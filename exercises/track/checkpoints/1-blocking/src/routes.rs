//! The routes under /demo, which stand in for real work.

use std::thread;
use std::time::Duration;

use crate::http::{Body, Method, Reply, Request, Response, Status};

pub fn handle(request: &Request) -> Reply {
    match (request.method, request.path) {
        (Method::Get, "/demo/hello") => Response::text(Status::Ok, "Hello, World!").into(),
        (Method::Post, "/demo/echo") => echo(request).into(),
        (Method::Get, "/demo/sleep") => slowly(request, sleep),
        _ => Response::error(Status::NotFound, "There is no such route.").into(),
    }
}

fn echo(request: &Request) -> Response {
    Response::new(Status::Ok)
        .with_field("Content-Type", "application/octet-stream")
        .with_body(Body::Bytes(request.body.clone()))
}

fn sleep(time: Duration) -> Response {
    thread::sleep(time);
    Response::text(Status::Ok, format!("Slept for {time:?}.\n"))
}

/// Puts off `work`, which takes as long as `?ms=N` says.
fn slowly(request: &Request, work: impl FnOnce(Duration) -> Response + Send + 'static) -> Reply {
    match request.query.strip_prefix("ms=").map(str::parse) {
        Some(Ok(millis @ 0..=5000)) => Reply::later(move || work(Duration::from_millis(millis))),
        _ => Response::error(Status::BadRequest, "Give ?ms=N, from 0 to 5000.").into(),
    }
}
