//! The HTTP state machine with no sockets: seeded property tests, and deadlines on a made-up clock.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use nix::time::ClockId;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use stepwise::http::limits::BUFFER_BUDGET;
use stepwise::http::{
    Conversation, Handler, Need, Output, Reply, Request, Response, Rules, Status,
};

const TIMEOUT: Duration = Duration::from_secs(15);
const SECOND: Duration = Duration::from_secs(1);

/// Repeats all that it was told, so that any difference in parsing shows in the output.
fn parrot(request: &Request) -> Reply {
    let Request { method, path, query, fields, body, .. } = request;
    let text = format!("{method:?} {path} {query} {} <{}>", fields.len(), body.escape_ascii());
    let response = Response::text(Status::Ok, text);
    if request.path == "/later" { Reply::later(|| response) } else { response.into() }
}

fn begin(now: Instant) -> Conversation {
    Conversation::new(&Rules::new(TIMEOUT), Ipv4Addr::LOCALHOST.into(), now)
}

/// Does what the conversation needs until it wants input, writing `at_most` bytes at a time.
fn settle(conversation: &mut Conversation, at_most: usize, now: Instant) -> Vec<u8> {
    let mut written = Vec::new();
    loop {
        if let Some(Output::Bytes(bytes)) = conversation.output() {
            let count = bytes.len().min(at_most);
            written.extend_from_slice(&bytes[..count]);
            conversation.sent(count, now);
        } else if conversation.need() != Need::Answer {
            return written;
        } else if let Some(work) = conversation.answer(&parrot, now) {
            conversation.resume(work.run(), now);
        }
    }
}

/// Everything that is said in answer to `pieces`, less the dates, and what is needed after it.
fn answers<'a>(pieces: impl IntoIterator<Item = &'a [u8]>, at_most: usize) -> (String, Need) {
    let now = Instant::now();
    let (mut conversation, mut written) = (begin(now), Vec::new());
    for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
        conversation.receive(piece, now);
        written.extend(settle(&mut conversation, at_most, now));
    }
    let text = String::from_utf8(written).unwrap();
    (text.split("\r\n").filter(|line| !line.starts_with("Date: ")).collect(), conversation.need())
}

fn cut<'a>(stream: &'a [u8], cuts: &[Index]) -> Vec<&'a [u8]> {
    let mut ends: Vec<usize> =
        cuts.iter().map(|cut| cut.index(stream.len() + 1)).chain([0, stream.len()]).collect();
    ends.sort_unstable();
    ends.windows(2).map(|pair| &stream[pair[0]..pair[1]]).collect()
}

/// A well-formed request, and the body that it carries.
fn valid_request() -> impl Strategy<Value = (String, String)> {
    let start = select(&["POST /a?b", "PUT /later", "\r\nPOST http://h/c"][..]);
    let extra = select(&["", "A: b\r\n", "A: b\n", "Expect: 100-continue\r\n"][..]);
    (start, extra, vec("[a-z0-9\r\n]{1,20}", 0..4), any::<bool>()).prop_map(
        |(start, extra, parts, is_chunked)| {
            let body = parts.concat();
            let rest = if is_chunked {
                let chunks: String =
                    parts.iter().map(|part| format!("{:x};e\r\n{part}\r\n", part.len())).collect();
                format!("Transfer-Encoding: chunked\r\n\r\n{chunks}0\r\nT: t\r\n\r\n")
            } else {
                format!("Content-Length: {}\r\n\r\n{body}", body.len())
            };
            (format!("{start} HTTP/1.1\r\nHost: h\r\n{extra}{rest}"), body)
        },
    )
}

/// Requests with bytes changed and with pieces put in, some of them just past a limit.
fn damaged_stream() -> impl Strategy<Value = Vec<u8>> {
    let words = [
        "\r",
        "\n",
        "\r\n\r\n",
        " ",
        ":",
        "0",
        "HEAD ",
        "HTTP/2.0",
        "Connection: close\r\n",
        "Content-Length: 3\r\n",
    ];
    let long = ["a".repeat(8185), "a".repeat(65_480), "F: f\r\n".repeat(98)];
    let insert = prop_oneof![
        4 => select(words.map(String::from).to_vec()).prop_map(String::into_bytes),
        1 => select(long.to_vec()).prop_map(String::into_bytes),
        2 => vec(any::<u8>(), 0..3),
    ];
    (vec(valid_request(), 1..4), vec((any::<Index>(), 0..3_usize, insert), 1..4)).prop_map(
        |(requests, edits)| {
            let mut stream: Vec<u8> =
                requests.into_iter().flat_map(|(request, _)| request.into_bytes()).collect();
            for (place, removed, inserted) in edits {
                let start = place.index(stream.len());
                stream.splice(start..(start + removed).min(stream.len()), inserted);
            }
            stream
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7878), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn valid_requests_yield_their_bodies_however_they_are_cut(
        requests in vec(valid_request(), 1..5), cuts in vec(any::<Index>(), 0..30), at_most in 1..200_usize,
    ) {
        let stream: String = requests.iter().map(|(request, _)| request.as_str()).collect();
        let (text, need) = answers(cut(stream.as_bytes(), &cuts), at_most);
        let bodies: Vec<&str> = text.split(['<', '>']).skip(1).step_by(2).collect();
        let expected: Vec<String> = requests.iter().map(|(_, body)| body.as_bytes().escape_ascii().to_string()).collect();
        prop_assert_eq!(bodies, expected);
        prop_assert_eq!((text, need), answers([stream.as_bytes()], usize::MAX));
    }

    #[test]
    fn damaged_requests_get_the_same_answers_however_they_are_cut(stream in damaged_stream(), cuts in vec(any::<Index>(), 1..30)) {
        prop_assert_eq!(answers(cut(&stream, &cuts), 100), answers([&stream[..]], usize::MAX));
    }

    #[test]
    fn no_bytes_make_the_parser_panic(start in select(&["", "GET /", "GET / HTTP/1.1\r\n", "POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"][..]), noise in vec(any::<u8>(), 0..200)) {
        let (text, need) = answers([start.as_bytes(), &noise], usize::MAX);
        prop_assert!(matches!((text.is_empty(), need), (true, Need::Read) | (false, Need::Linger)));
    }
}

/// Counts this thread's CPU time, which other load does not change. Eight times the bytes would
/// take sixty-four times as long if each one started the parsing afresh.
#[test]
fn a_head_in_single_bytes_takes_linear_time() {
    let cost = |length| {
        let head = format!("GET / HTTP/1.0\r\nA: {}\r\n\r\n", "a".repeat(length));
        let used = || Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now().unwrap());
        let before = used();
        assert!(answers(head.as_bytes().chunks(1), usize::MAX).0.contains("200 OK"));
        used() - before
    };
    assert!(cost(64_000) < cost(8_000) * 30);
}

#[test]
fn only_real_progress_moves_the_deadline() {
    let start = Instant::now();
    let mut conversation = begin(start);
    let mut deadline_after = |bytes: &[u8], second: u32| {
        conversation.receive(bytes, start + SECOND * second);
        settle(&mut conversation, usize::MAX, start + SECOND * second);
        (conversation.deadline().unwrap() - TIMEOUT - start).as_secs()
    };
    assert_eq!(deadline_after(b"POST / HTTP/1.1\r\n", 1), 1);
    assert_eq!(deadline_after(b"Host: h\r\n", 2), 1, "a head has one deadline");
    assert_eq!(deadline_after(b"Content-Length: 100000\r\n\r\n", 3), 3, "the body gets its own");
    assert_eq!(deadline_after(b"a", 4), 3, "a trickle cannot hold a share of the budget");
    assert_eq!(deadline_after(&[b'a'; 5000], 5), 5);
}

#[test]
fn a_trickle_of_chunk_framing_is_no_progress_either() {
    let start = Instant::now();
    let mut conversation = begin(start);
    let head = "POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n";
    conversation.receive(format!("{head}10fff\r\n{}\r\n1;", "a".repeat(0x10fff)).as_bytes(), start);
    settle(&mut conversation, usize::MAX, start);
    conversation.receive(b"x", start + SECOND);
    assert_eq!(conversation.deadline(), Some(start + TIMEOUT));
}

#[test]
fn there_is_no_deadline_while_work_is_out() {
    let now = Instant::now();
    let mut conversation = begin(now);
    conversation.receive(b"GET /later HTTP/1.0\r\n\r\n", now);
    let work = conversation.answer(&parrot, now).unwrap();
    assert_eq!((conversation.need(), conversation.deadline()), (Need::Resume, None));
    conversation.resume(work.run(), now + TIMEOUT * 2);
    assert_eq!(conversation.deadline(), Some(now + TIMEOUT * 6), "a reply gets four timeouts");
}

#[test]
fn a_reply_that_leaves_the_kernel_slowly_is_progress() {
    let start = Instant::now();
    let mut conversation = begin(start);
    conversation.receive(b"GET / HTTP/1.1\r\nHost: h\r\n\r\n", start);
    settle(&mut conversation, usize::MAX, start);
    let mut deadline_when_holding = |bytes, second| {
        conversation.kernel_holds(bytes, start + SECOND * second);
        (conversation.deadline().unwrap() - start).as_secs()
    };
    assert_eq!(deadline_when_holding(9000, 15), 15 + 60);
    assert_eq!(deadline_when_holding(9000, 50), 15 + 60, "standing still is no progress");
    assert_eq!(deadline_when_holding(8999, 70), 70 + 60, "one byte is");
    assert_eq!(deadline_when_holding(0, 80), 80 + 15, "and then the connection is idle");
}

#[test]
fn a_host_in_the_target_overrides_the_field() {
    let host = |request: &Request| -> Reply {
        Response::text(Status::Ok, request.field("host").unwrap().to_vec()).into()
    };
    for (target, expected) in [("/a", "field"), ("http://target:81/a?b", "target:81")] {
        let now = Instant::now();
        let mut conversation = begin(now);
        conversation
            .receive(format!("GET {target} HTTP/1.1\r\nHost: field\r\n\r\n").as_bytes(), now);
        assert!(conversation.answer(&host, now).is_none());
        let reply = settle(&mut conversation, usize::MAX, now);
        assert!(reply.ends_with(format!("\n{expected}").as_bytes()), "{}", reply.escape_ascii());
    }
}

/// 60 kB each of an unfinished head, of an unfinished body, and of replies that are not taken.
#[test]
fn heads_small_bodies_and_unsent_replies_share_a_budget() {
    // A body that is shared with a cache counts too, since the cache may let go of it.
    let cached = bytes::Bytes::from(vec![0; 60_000]);
    let big_reply =
        move |_: &Request| -> Reply { Response::text(Status::Ok, cached.clone()).into() };
    let filler = "a".repeat(60_000);
    for sent in [
        format!("GET / HTTP/1.1\r\nA: {filler}"),
        format!("POST / HTTP/1.0\r\nContent-Length: 61000\r\n\r\n{filler}"),
        "GET / HTTP/1.0\r\n\r\n".to_owned(),
    ] {
        let (rules, now) = (Rules::new(TIMEOUT), Instant::now());
        let is_refused = |conversation: &mut Conversation| matches!(conversation.output(), Some(Output::Bytes(it)) if it.starts_with(b"HTTP/1.1 503"));
        let client = |sent: &str, handler: &dyn Handler| {
            let mut conversation = Conversation::new(&rules, Ipv4Addr::LOCALHOST.into(), now);
            conversation.receive(sent.as_bytes(), now);
            assert!(conversation.answer(handler, now).is_none());
            conversation
        };
        let mut crowd: Vec<_> = (0..3000).map(|_| client(&sent, &big_reply)).collect();
        let held = crowd.iter_mut().map(is_refused).filter(|refused| !refused).count();
        assert!((2000..=BUFFER_BUDGET / 60_000 + 1).contains(&held), "{held} of {sent:.20}");

        let form = "POST / HTTP/1.0\r\nContent-Length: 3\r\n\r\na=b";
        assert!(!is_refused(&mut client(form, &parrot)), "an ordinary request needs no budget");
        drop(crowd);
        assert!(!is_refused(&mut client(&sent, &big_reply)), "the budget is given back");
    }
}

#[test]
fn one_write_may_take_a_head_and_any_part_of_its_body() {
    let (now, body) = (Instant::now(), "0123456789".repeat(2000));
    let request = format!("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 20000\r\n\r\n{body}");
    for taken in [0, 1, 7000, 20_000, usize::MAX] {
        let mut conversation = begin(now);
        conversation.receive(request.as_bytes(), now);
        assert!(conversation.answer(&parrot, now).is_none());
        let Some(Output::Bytes(head)) = conversation.output() else { panic!("no head") };
        let (head, body) = (head.len(), conversation.body_after_output().unwrap().clone());
        let (taken, rest) = body.split_at(taken.min(body.len()));
        conversation.sent(head + taken.len(), now);
        assert!(settle(&mut conversation, 1000, now) == rest, "after {} bytes", taken.len());
        assert_eq!(conversation.need(), Need::Read);
    }
}
