//! MySQL and MariaDB: a database across a network, which can be slow, frozen or gone.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, Error, Opts, OptsBuilder};
use mysql_common::proto::codec::error::PacketCodecError;

use super::row::{collect_rows, result_too_large};
use super::{
    Cell, Connector, DbConnection, DbError, Dialect, MAX_RESULT_BYTES, Row, TIMEOUT, Value,
};
use crate::sync::ResourcePool;

const DUPLICATE_KEY: u16 = 1062;
const HOST_BLOCKED: u16 = 1129;
const DEADLOCK: u16 = 1213;
/// The disk or the table is full, or a lock was not to be had.
const TRANSIENT_CODES: [u16; 4] = [1021, 1114, 1205, DEADLOCK];
/// The server is shutting down, or has killed or timed out this connection.
const DISCONNECT_CODES: [u16; 3] = [1053, 1927, 4031];
/// A freeze makes us abandon every handshake that is under way, and MySQL bans a host for 100.
const MAX_HANDSHAKES: usize = 32;

/// One database on a MySQL server.
pub struct MySql {
    options: Opts,
    handshakes: ResourcePool<()>,
}

impl MySql {
    /// Checks `url`, and does not connect yet.
    pub fn at(url: &str) -> anyhow::Result<Self> {
        const NO_TLS: &str = "--db asks for TLS, which Stepwise does not have. Its link to MySQL \
                              is unencrypted: remove the option, and use a tunnel if you need one";
        ensure!(!has_tls_option(url), NO_TLS);
        // The crate's own message may quote the URL, password and all.
        let options = Opts::from_url(url).map_err(|_| {
            anyhow!(
                "--db should look like mysql://USER:PASSWORD@HOST:PORT/DATABASE, \
                 with any @ : / ? # % in the password percent-encoded"
            )
        })?;
        ensure!(options.get_ssl_opts().is_none(), NO_TLS);
        ensure!(options.get_db_name().is_some(), "--db names no database: end it with /DATABASE");
        Ok(Self { options, handshakes: ResourcePool::new(vec![(); MAX_HANDSHAKES]) })
    }

    // ANCHOR: options
    fn options(&self, timeout: Duration) -> OptsBuilder {
        OptsBuilder::from_opts(self.options.clone())
            // The crate's default is to wait for ever.
            .tcp_connect_timeout(Some(TIMEOUT))
            .read_timeout(Some(timeout))
            .write_timeout(Some(timeout))
            // ANCHOR_END: options
            // However long a probe waits, it finds out if the other machine has restarted.
            .tcp_keepalive_time_ms(Some(10_000))
            .max_allowed_packet(Some(MAX_RESULT_BYTES))
            // Otherwise it would quietly move a loopback connection to the Unix socket.
            .prefer_socket(false)
            .init(vec!["SET NAMES utf8mb4, autocommit = 1"])
    }

    fn open(&self, timeout: Duration) -> Result<Conn, Error> {
        if self.options.get_socket().is_some() {
            return Conn::new(self.options(timeout));
        }
        let (host, port) = (self.options.get_ip_or_hostname(), self.options.get_tcp_port());
        connect_to_any(format!("{host}:{port}").to_socket_addrs()?, &self.options(timeout))
    }
}

/// The crate tries only a name's first address, and `localhost` often has two.
fn connect_to_any(
    addresses: impl IntoIterator<Item = SocketAddr>,
    options: &OptsBuilder,
) -> Result<Conn, Error> {
    let mut result = Err(io::Error::other("the host has no address").into());
    for address in addresses {
        let options = options.clone().ip_or_hostname(Some(address.ip().to_string()));
        result = Conn::new(options.tcp_port(address.port()));
        let Err(Error::DriverError(DriverError::CouldNotConnect(_) | DriverError::ConnectTimeout)) =
            result
        else {
            break;
        };
    }
    result
}

/// In this driver's spelling or another's: a URL is often copied from elsewhere.
fn has_tls_option(url: &str) -> bool {
    let query = url.split_once('?').unwrap_or_default().1.to_lowercase();
    let words = ["ssl", "tls", "cert", "cipher", "pkcs", "priv_key", "verify", "validation"];
    form_urlencoded::parse(query.as_bytes())
        .any(|(key, _)| words.iter().any(|word| key.contains(word)))
}

impl Connector for MySql {
    fn connect(&self, timeout: Duration) -> Result<Box<dyn DbConnection>, DbError> {
        let _turn = self.handshakes.borrow(TIMEOUT / 2)?;
        let link = self.open(timeout).map_err(|error| match error {
            Error::MySqlError(error) if error.code == HOST_BLOCKED => DbError::Refused(format!(
                "{} (on MySQL 8 and later: TRUNCATE TABLE performance_schema.host_cache)",
                error.message
            )),
            other => match DbError::from(other) {
                silence @ DbError::Unreachable(_) => silence,
                refusal => DbError::Refused(refusal.to_string()),
            },
        })?;
        Ok(Box::new(MySqlConnection { link, is_in_transaction: false, has_other_state: false }))
    }

    fn dialect(&self) -> Dialect {
        Dialect::MySql
    }

    fn file(&self) -> Option<&Path> {
        None
    }
}

impl fmt::Display for MySql {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = (self.options.get_ip_or_hostname(), self.options.get_tcp_port());
        let name = self.options.get_db_name().unwrap_or_default();
        write!(formatter, "mysql://{host}:{port}/{name}")
    }
}

/// The crate does not tell what state a connection is in, so we go by the statements.
struct MySqlConnection {
    link: Conn,
    is_in_transaction: bool,
    /// It has run something that may outlast the loan, such as SET or LOCK TABLES.
    has_other_state: bool,
}

impl MySqlConnection {
    fn run(&mut self, statement: &str, values: &[Value]) -> Result<Vec<Row>, DbError> {
        let values: Vec<mysql::Value> = values.iter().map(|&value| value.into()).collect();
        let read = |row: mysql::Row| Row(row.unwrap().into_iter().map(Cell::from).collect());
        collect_rows(self.link.exec_iter(statement, values)?.map(|row| Ok(read(row?))))
    }
}

impl DbConnection for MySqlConnection {
    fn query(&mut self, statement: &'static str, values: &[Value]) -> Result<Vec<Row>, DbError> {
        if matches!(statement, "BEGIN" | "COMMIT" | "ROLLBACK") {
            self.link.query_drop(statement)?;
            self.is_in_transaction = statement == "BEGIN";
            return Ok(Vec::new());
        }
        let verb = statement.split_whitespace().next().unwrap_or_default();
        let plain = ["SELECT", "INSERT", "UPDATE", "DELETE"];
        self.has_other_state |= !plain.iter().any(|plain| plain.eq_ignore_ascii_case(verb));
        match self.run(statement, values) {
            // Such as the loser of a deadlock. It was rolled back whole, so it can be repeated.
            Err(DbError::Transient(_)) if self.is_clean() => self.run(statement, values),
            result => result,
        }
    }

    fn is_clean(&self) -> bool {
        !self.is_in_transaction && !self.has_other_state
    }
}

impl From<Value<'_>> for mysql::Value {
    fn from(value: Value) -> Self {
        match value {
            Value::Text(text) => text.into(),
            Value::Integer(number) => number.into(),
            Value::Null => Self::NULL,
        }
    }
}

impl From<mysql::Value> for Cell {
    fn from(value: mysql::Value) -> Self {
        use mysql::Value::{Bytes, Date, Double, Float, Int, NULL, Time, UInt};
        match value {
            NULL => Self::Null,
            Bytes(bytes) => Self::Bytes(bytes),
            Int(number) => Self::Integer(number),
            UInt(number) => number.try_into().map_or(Self::Real(number as f64), Self::Integer),
            Float(number) => Self::Real(number.into()),
            Double(number) => Self::Real(number),
            // As text, which is how SQLite keeps them.
            Date(..) | Time(..) => Self::Bytes(value.as_sql(true).trim_matches('\'').into()),
        }
    }
}

impl From<Error> for DbError {
    fn from(error: Error) -> Self {
        match error {
            Error::MySqlError(error) => match error.code {
                DUPLICATE_KEY => Self::Duplicate,
                code if TRANSIENT_CODES.contains(&code) => Self::Transient(error.message),
                code if DISCONNECT_CODES.contains(&code) => Self::Disconnected(error.message),
                _ => Self::Failed(error.message),
            },
            Error::IoError(error) | Error::CodecError(PacketCodecError::Io(error)) => error.into(),
            // The rest of the packet is still on its way, so the connection is of no more use.
            Error::CodecError(PacketCodecError::PacketTooLarge) => {
                Self::Disconnected(result_too_large().to_string())
            }
            Error::DriverError(DriverError::ConnectTimeout) => {
                io::Error::from(ErrorKind::TimedOut).into()
            }
            Error::DriverError(error @ DriverError::MismatchedStmtParams(..)) => {
                Self::Failed(error.to_string())
            }
            Error::DriverError(error) => Self::Disconnected(error.to_string()),
            other => Self::Disconnected(other.to_string()),
        }
    }
}

impl From<io::Error> for DbError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                Self::Unreachable(format!("no answer in {TIMEOUT:?}"))
            }
            _ => Self::Disconnected(error.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpListener;
    use std::thread;

    use socket2::{Domain, Socket, Type};

    use super::*;

    /// A test cannot choose what `localhost` means, so it gives the addresses itself.
    #[test]
    fn the_next_address_is_tried_when_one_refuses() {
        let deaf = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        deaf.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let first = deaf.local_addr().unwrap().as_socket().unwrap();
        let addresses = [first, server.local_addr().unwrap(), first];
        // An error packet, in place of the greeting.
        thread::spawn(move || server.accept()?.0.write_all(b"\x09\0\0\0\xff\x10\x04second"));
        let error = connect_to_any(addresses, &OptsBuilder::new()).unwrap_err();
        assert!(error.to_string().contains("second"), "{error}");
    }
}
