//! One suite for both databases. SQLite always runs. With `--features mysql` each test also
//! starts a MariaDB of its own, and one of them an nginx.

mod backend;
mod both;
#[path = "../common/mod.rs"]
mod common;
#[path = "../../examples/notes/main.rs"]
mod example;
mod file;
mod network;
mod own_route;

use std::process::ExitCode;

use backend::Backend;
use common::trial;
use libtest_mimic::{Arguments, Trial};
use stepwise::db::Dialect;
use stepwise_suite::{Failure, Program, Running, Verdict, eventually};

type Test = fn(&Program, &Backend) -> Verdict;

macro_rules! trials {
    ($steps:expr, $dialect:expr, $module:ident: $($test:ident),+ $(,)?) => {
        on_each(&$steps, $dialect, &[$((stringify!($test), $module::$test)),+])
    };
}

/// Waits until the server has told its operator something that contains `text`.
fn await_report(server: &Running, text: &str) -> Verdict {
    eventually(|| Failure::unless(server.errors().contains(text), "-", server.errors(), text))
}

fn on_each(steps: &[&'static str], dialect: Dialect, tests: &[(&str, Test)]) -> Vec<Trial> {
    let one = |step, &(name, test): &(&str, Test)| {
        trial(step, &format!("{dialect:?}::{name}").to_lowercase(), move |program| {
            test(program, &Backend::new(dialect))
        })
    };
    steps.iter().flat_map(|step| tests.iter().map(|test| one(step, test))).collect()
}

fn on_both(dialect: Dialect) -> Vec<Trial> {
    let mut all = trials!(["step5"], dialect, both:
        acknowledged_accounts_survive_kill_9,
        a_flood_of_logins_keeps_memory_bounded,
        secrets_are_stored_only_as_hashes,
        an_expired_login_is_refused_and_deleted,
        a_newer_schema_is_refused_and_left_alone,
        version_1_still_opens,
        a_transaction_never_outlives_its_borrower,
        the_url_may_come_from_the_environment,
        servers_can_start_together_on_a_new_database,
        a_registration_is_stored_whole_or_not_at_all,
        a_stored_hash_cannot_name_any_cost,
        a_huge_result_is_an_error,
        a_cookie_for_the_old_path_gives_way,
    );
    all.extend(trials!(["step5"], dialect, own_route:
        each_member_has_notes_of_their_own,
        a_failed_statement_is_not_called_an_outage,
        a_query_returns_rows_of_typed_cells,
    ));
    all
}

fn main() -> ExitCode {
    if std::env::var_os(own_route::BE_THE_EXAMPLE).is_some() {
        return example::main();
    }
    let mut all = on_both(Dialect::Sqlite);
    all.extend(trials!(["step5"], Dialect::Sqlite, both:
        what_is_no_database_is_refused_and_left_alone,
        an_unknown_name_costs_a_hash_too,
        an_overlong_name_is_refused_before_it_is_normalised,
    ));
    all.extend(trials!(["step5"], Dialect::Sqlite, file:
        no_account_is_confirmed_into_a_lost_file,
        a_commit_into_a_file_that_was_lost_meanwhile_fails,
        a_file_that_is_put_back_works_again,
        a_deleted_log_is_saved_and_refused,
        asking_for_the_file_gets_nothing_and_costs_nothing,
        files_that_come_and_go_are_never_served,
        a_start_waits_for_another_that_is_setting_up,
        cells_of_any_type_and_size_are_survived,
    ));
    all.extend(trials!(["step6", "step7"], Dialect::Sqlite, file: queued_members_share_a_read));
    if cfg!(feature = "mysql") {
        all.extend(on_both(Dialect::MySql));
        all.extend(trials!(["step5", "step6", "step7", "step8"], Dialect::MySql, network:
            the_account_checks_pass,
            a_stopped_database_costs_only_503s,
            a_frozen_database_costs_only_503s,
        ));
        all.extend(trials!(["step5"], Dialect::MySql, network:
            a_restart_while_idle_goes_unnoticed,
            a_refused_connect_leaves_the_others_working,
            the_probe_abandons_ever_fewer_handshakes,
            a_registration_whose_answer_is_lost_succeeds,
            a_failed_start_is_one_line_without_the_password,
            two_servers_behind_nginx_share_their_logins,
        ));
    } else {
        all.extend(trials!(["step5"], Dialect::Sqlite, network: without_the_feature_the_error_gives_the_command));
    }
    libtest_mimic::run(&Arguments::from_args(), all).exit_code()
}
