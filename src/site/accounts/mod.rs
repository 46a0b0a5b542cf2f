//! Registering, logging in, the member's page and logging out.
//!
//! The routes check what is quick to check, and leave hashing and the database to later work.

mod credentials;
mod logouts;
mod lookup;
mod member;
mod pages;
mod password;
mod store;
mod throttle;
mod token;

use std::sync::Arc;
use std::time::Instant;

use super::{Allow, explain};
use crate::db::{DbError, DbPool};
use crate::http::{Method, Reply, Request, Response, Status};
use crate::sync::{Exhausted, ResourcePool};
use credentials::{Credentials, Rejected};
pub use member::Member;
use member::is_from_another_site;
use pages::FormPage;
pub use pages::html_page;
use password::{HASHER_TIMEOUT, Hasher};
use store::Account;
use throttle::{Throttle, Throttled};
use token::SessionToken;

/// The routes under `/account`.
pub struct Accounts {
    pool: Arc<DbPool>,
    hashers: ResourcePool<Hasher>,
    login_throttle: Throttle,
    /// Kept apart, so that people who merely want a name cannot slow down its owner.
    register_throttle: Throttle,
}

/// Why a form could not be judged either way.
enum AccountError {
    Database(DbError),
    HashersBusy,
    Throttled(Throttled),
}

impl Accounts {
    /// Keeps its accounts in the database behind `pool`.
    pub fn new(pool: Arc<DbPool>) -> Self {
        let (login_throttle, register_throttle) = Default::default();
        Self { pool, hashers: Hasher::pool(), login_throttle, register_throttle }
    }

    /// `None` if the path is not one of these.
    pub fn route(self: &Arc<Self>, request: &Request) -> Option<Reply> {
        let form = |page| Allow::GetAndPost.only(request, || self.form(request, page));
        Some(match request.path.strip_prefix("/account")? {
            "" | "/" => Allow::Get.only(request, || {
                let page = |member: &Member, _: &DbPool| Ok(pages::member(&member.name));
                Member::only_or(request, &self.pool, page, pages::member_unknown)
            }),
            "/register" => form(FormPage::Register),
            "/login" => form(FormPage::Login),
            "/logout" => Allow::Post.only(request, || self.log_out(request)),
            _ => return None,
        })
    }

    fn form(self: &Arc<Self>, request: &Request, page: FormPage) -> Reply {
        if request.method != Method::Post {
            return page.show(Status::Ok, "", "").into();
        } else if is_from_another_site(request) {
            return pages::foreign_form().into();
        }
        let given = match Credentials::parse(&request.body) {
            Ok(given) => given,
            Err(Rejected { name, problem }) => {
                return page.show(Status::BadRequest, &name, problem).into();
            }
        };
        if page == FormPage::Login
            && let Err(Throttled(wait)) = self.login_throttle.check(&given.name.key, Instant::now())
        {
            return pages::too_many_guesses(&given.name.shown, wait).into();
        }
        let accounts = Arc::clone(self);
        Reply::later(move || accounts.submit(page, &given)).unless_hung_up()
    }

    fn submit(&self, page: FormPage, given: &Credentials) -> Response {
        let result = match page {
            FormPage::Register => self.register(given),
            FormPage::Login => self.log_in(given),
        };
        let name = &given.name.shown;
        result.unwrap_or_else(|error| {
            let (status, reason) = match error {
                AccountError::Database(error) => explain(&error),
                AccountError::HashersBusy => {
                    (Status::ServiceUnavailable, "Too many logins at once.")
                }
                AccountError::Throttled(Throttled(wait)) => {
                    return pages::too_many_guesses(name, wait);
                }
            };
            page.show(status, name, &format!("{reason} Try again in a moment."))
        })
    }

    // ANCHOR: register
    fn register(&self, given: &Credentials) -> Result<Response, AccountError> {
        // Hashing takes far longer than any query here, so no connection is held during it.
        let hash = self.hashers.borrow(HASHER_TIMEOUT)?.hash(&given.password);
        // No "is it free?" first: two requests could both hear yes. The table's key decides.
        match store::add_account(&self.pool, &given.name, &hash) {
            Ok(token) => Ok(token.set_cookie(pages::redirect("/account"))),
            Err(DbError::Duplicate) => self.register_again(given),
            Err(error) => Err(error.into()),
        }
    }
    // ANCHOR_END: register

    /// After a double click, a browser shows only the second answer. So the very form that made
    /// an account logs in to it, and only another is told that the name is taken.
    fn register_again(&self, given: &Credentials) -> Result<Response, AccountError> {
        let account = store::find_account(&self.pool, &given.name)?;
        let is_same_form = match account.filter(|account| account.name == given.name.shown) {
            Some(account) => self.verify(given, Some(account), &self.register_throttle),
            None => Ok(false),
        };
        match is_same_form {
            // The account exists whatever happens now, so the worst case is to log in by hand.
            Ok(true) => {
                Ok(self.admit(given).unwrap_or_else(|_| pages::redirect(FormPage::Login.path())))
            }
            Ok(false) | Err(AccountError::Throttled(_)) => {
                let name = &given.name.shown;
                Ok(FormPage::Register.show(Status::Conflict, name, "That name is taken."))
            }
            Err(error) => Err(error),
        }
    }

    // ANCHOR: log_in
    fn log_in(&self, given: &Credentials) -> Result<Response, AccountError> {
        let account = store::find_account(&self.pool, &given.name)?;
        if self.verify(given, account, &self.login_throttle)? {
            return Ok(self.admit(given)?);
        }
        Ok(FormPage::Login.show(Status::Forbidden, &given.name.shown, "Wrong name or password."))
    }

    fn admit(&self, given: &Credentials) -> Result<Response, DbError> {
        let token = store::add_login(&self.pool, &given.name)?;
        Ok(token.set_cookie(pages::redirect("/account")))
    }
    // ANCHOR_END: log_in

    /// The throttle is asked and told while the hasher is held. Asked any sooner, it would let
    /// through every guess that was sent before the first had failed.
    fn verify(
        &self,
        given: &Credentials,
        account: Option<Account>,
        throttle: &Throttle,
    ) -> Result<bool, AccountError> {
        let mut hasher = self.hashers.borrow(HASHER_TIMEOUT)?;
        throttle.check(&given.name.key, Instant::now()).map_err(AccountError::Throttled)?;
        let stored = account.map(|account| account.password_hash);
        let is_right = hasher.verify(&given.password, stored.as_deref());
        throttle.record(&given.name.key, is_right, Instant::now());
        Ok(is_right)
    }

    fn log_out(&self, request: &Request) -> Reply {
        if is_from_another_site(request) {
            return pages::foreign_form().into();
        }
        let tokens: Vec<_> = SessionToken::all_in(request).collect();
        let pool = Arc::clone(&self.pool);
        Reply::later(move || {
            let removed = tokens.iter().try_for_each(|token| store::remove_login(&pool, token));
            // Whoever leaves a shared computer must be logged out, whatever the database does.
            SessionToken::erase_cookies(match removed {
                Ok(()) => pages::redirect(FormPage::Login.path()),
                Err(error) => {
                    let is_deferred = tokens.iter().all(|token| logouts::defer(&pool, *token));
                    pages::logout_not_stored(&error, is_deferred)
                }
            })
        })
    }
}

impl From<DbError> for AccountError {
    fn from(error: DbError) -> Self {
        Self::Database(error)
    }
}

impl From<Exhausted> for AccountError {
    fn from(_: Exhausted) -> Self {
        Self::HashersBusy
    }
}
