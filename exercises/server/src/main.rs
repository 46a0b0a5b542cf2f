//! A learner's answer and its exercise's `server.rs`. The runner writes the file that names them.
//!
//! As a member of the workspace, this is compiled exactly as the steps are, so a race is fair.

include!(env!("STEPWISE_SERVER_MAIN"));
