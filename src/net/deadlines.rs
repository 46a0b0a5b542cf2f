//! Finding the connections whose deadline has passed, without looking at them all.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::{Connection, Table, Token};
use crate::http::Need;
use crate::observe::COUNTERS;

/// How often a loop with connections looks at the clock. Deadlines are this coarse.
pub const TICK: Duration = Duration::from_millis(100);

impl<State: Default> Table<State> {
    // ANCHOR: alarms
    /// Call this after anything that may have moved the connection's deadline.
    ///
    /// Nearly always it has moved later, and then nothing is done: the old alarm goes off early,
    /// and is set again then. So a busy connection costs no timer work per request.
    pub fn schedule_alarm(&mut self, token: Token) {
        if let Some(moment) = self.get(token).and_then(|it| it.conversation.next_check()) {
            self.bring_alarm_forward(token.index, moment);
        }
    }

    fn bring_alarm_forward(&mut self, index: u32, moment: Instant) {
        let alarm = &mut self.slots[index as usize].alarm;
        if alarm.is_none_or(|alarm| moment < alarm) {
            if let Some(later) = alarm.replace(moment) {
                self.alarms.remove(&(later, index));
            }
            self.alarms.insert((moment, index));
        }
    }

    /// Removes the connections whose deadline has passed. Dropping them closes them.
    pub fn remove_expired(&mut self, now: Instant) -> Vec<Connection> {
        let mut expired = Vec::new();
        while let Some(&(_, index)) = self.alarms.first().filter(|(alarm, _)| *alarm <= now) {
            self.alarms.pop_first();
            self.slots[index as usize].alarm = None;
            let token = self.token_at(index);
            let Some(connection) = self.get(token) else { continue };
            if connection.has_expired(now) {
                expired.extend(self.take(token));
                self.release(token);
            } else if let Some(moment) = connection.conversation.next_check() {
                self.bring_alarm_forward(index, if moment > now { moment } else { now + TICK });
            }
        }
        expired
    }
    // ANCHOR_END: alarms

    /// For when all the deadlines have moved, as they do at a stop.
    pub fn schedule_all_alarms(&mut self) {
        for index in 0..self.slots.len() as u32 {
            self.schedule_alarm(self.token_at(index));
        }
    }
}

impl Connection {
    // ANCHOR: expired
    /// Whether to give up on the client. It costs no system call before the next check is due.
    pub fn has_expired(&mut self, now: Instant) -> bool {
        if self.conversation.next_check().is_none_or(|moment| moment > now) {
            return false;
        }
        self.conversation.kernel_holds(self.socket.unacknowledged_bytes(), now);
        let is_overdue = self.conversation.deadline().is_some_and(|deadline| deadline <= now);
        let has_expired = is_overdue && !self.is_waiting_for_us();
        COUNTERS.connections_expired.add(has_expired.into());
        has_expired
    }

    /// A ready socket means that the server is late, not the client.
    fn is_waiting_for_us(&self) -> bool {
        let readiness = match self.need() {
            Need::Read => PollFlags::POLLIN,
            Need::Write => PollFlags::POLLOUT,
            Need::Answer | Need::Resume => return true,
            Need::Linger | Need::Close => return false,
        };
        poll(&mut [PollFd::new(self.socket.as_fd(), readiness)], PollTimeout::ZERO) == Ok(1)
    }
    // ANCHOR_END: expired
}
