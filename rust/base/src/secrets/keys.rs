//! Secrets that say what they are: by their issuer's prefix, or by their place in a URL.

use std::ops::Range;
use std::sync::LazyLock;

use super::words::{has_digit, head, is_wordy, span};

#[derive(Clone, Copy, PartialEq)]
enum Body {
    /// Whatever follows is a key.
    Any,
    /// The prefix also begins ordinary names, as in `xai-grok-4` and `pk_users_2024`.
    NoWords,
    /// Parts with dots between them.
    Dotted,
    Capitals,
    Path,
}

/// Prefixes, what follows them, and its least length.
const ISSUERS: &[(&str, Body, usize)] = &[
    ("sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or- sk-live- sk-test-", Body::Any, 10),
    ("sk_live_ sk_test_ rk_live_ rk_test_ pk_live_ pk_test_ whsec_ sb_secret_", Body::Any, 10),
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ dckr_pat_ dckr_oat_ lin_api_", Body::Any, 16),
    ("shpat_ shpca_ shppa_ shpss_ dop_v1_ doo_v1_ lsv2_ sntrys_ sntryu_", Body::Any, 16),
    ("glpat- glptt- glrt- gldt- tvly- xapp- GOCSPX- PMAK- AGE-SECRET-KEY-", Body::Any, 12),
    ("xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs- sq0atp- sq0csp-", Body::Any, 12),
    ("AIza ATATT", Body::Any, 30),
    ("sk- sk_ pk- pk_ rk- rk_ csk- xai- pplx- pypi- nvapi- tskey-", Body::NoWords, 16),
    ("hf_ npm_ gsk_ r8_ ntn_ sbp_ glsa_ glc_ figd_ pcsk_ rubygems_", Body::NoWords, 20),
    ("SG. ya29. hvs. eyJ", Body::Dotted, 20),
    ("AKIA ASIA", Body::Capitals, 16),
    ("hooks.slack.com/services/ discord.com/api/webhooks/", Body::Path, 6),
];
/// What an error's signature has for some parts of a word. Earlier conversions hold such keys.
const ID: &[u8] = b"<id>";

type Prefix = (&'static [u8], Body, usize);

/// By their first byte.
static PREFIXES: LazyLock<Vec<Vec<Prefix>>> = LazyLock::new(|| {
    let mut table = vec![Vec::new(); 256];
    for &(prefixes, body, least) in ISSUERS {
        for prefix in prefixes.split(' ').map(str::as_bytes) {
            table[usize::from(prefix[0])].push((prefix, body, least));
        }
    }
    table
});

pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let (bytes, prefixes, mut at) = (text.as_bytes(), &*PREFIXES, 0);
    while at < bytes.len() {
        let secret = match bytes[at] {
            b'-' => private_key(&text[at..]),
            b':' => bytes[at..].starts_with(b"://").then(|| in_url(&bytes[at..])).flatten(),
            first if is_word_start(&bytes[..at]) => {
                prefixes[usize::from(first)].iter().find_map(|it| issued(&bytes[at..], it))
            }
            _ => None,
        };
        found.extend(secret.as_ref().map(|it| at + it.start..at + it.end));
        at += secret.map_or(1, |it| it.end);
    }
}

/// A word can also begin after an escape: of JSON, of a URL, of a shell or of a terminal.
fn is_word_start(before: &[u8]) -> bool {
    match before {
        [.., last] if !last.is_ascii_alphanumeric() => true,
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'0'..=b'9' | b'[', b'm'] => true,
        [.., b'%', _, _] | [.., b'\\', b'x', _, _] | [.., b'\\', b'u', _, _, _, _] => true,
        _ => false,
    }
}

fn issued(text: &[u8], &(prefix, kind, least): &Prefix) -> Option<Range<usize>> {
    let rest = text.strip_prefix(prefix)?;
    let body = &rest[..body_length(head(rest), kind)];
    let is_cut = body.len() >= 4 && rest[body.len()..].starts_with("…".as_bytes());
    let is_rewritten = body.contains(&b'<') && !prefix.ends_with(b"_");
    let is_key = (body.len() >= least || is_cut)
        && match kind {
            Body::Any | Body::Path => true,
            Body::NoWords => !is_wordy(body) && (has_digit(body) || looks_drawn(body)),
            Body::Dotted if prefix == b"eyJ" => {
                is_cut || body.contains(&b'.') || body == head(rest)
            }
            Body::Dotted => has_digit(body) && !is_wordy(body) || looks_drawn(body),
            Body::Capitals => body.len() <= least || has_digit(body),
        };
    let start = if kind == Body::Path { prefix.len() } else { 0 };
    (is_key || is_rewritten).then(|| start..prefix.len() + body_length(rest, kind))
}

fn looks_drawn(body: &[u8]) -> bool {
    body.split(|it| !it.is_ascii_alphanumeric()).any(|part| part.len() >= 20)
}

fn body_length(text: &[u8], kind: Body) -> usize {
    let is_inside = |it: u8| match (kind, it) {
        (Body::Capitals, _) => it.is_ascii_uppercase() || it.is_ascii_digit(),
        (Body::Dotted, b'.') | (Body::Path, b'/') | (_, b'_' | b'-') => true,
        _ => it.is_ascii_alphanumeric(),
    };
    let mut length = span(text, is_inside);
    while text[length..].starts_with(ID) {
        length += ID.len() + span(&text[length + ID.len()..], is_inside);
    }
    length - usize::from(text[..length].ends_with(b"."))
}

/// To the end of the text, if the block is not closed.
fn private_key(text: &str) -> Option<Range<usize>> {
    let label = |marker: &str| {
        let length = span(head(marker.as_bytes()), |it| it == b' ' || it.is_ascii_alphanumeric());
        marker[..length].contains("PRIVATE KEY").then_some(length)
    };
    label(text.strip_prefix("-----BEGIN")?)?;
    let end = text.find("-----END").map_or(text.len(), |at| {
        let at = at + "-----END".len();
        let at = at + label(&text[at..]).unwrap_or(0);
        at + span(&text.as_bytes()[at..], |it| it == b'-').min(5)
    });
    Some(0..end)
}

/// The password before the last `@`, or a user's name that is long enough to be a token.
fn in_url(text: &[u8]) -> Option<Range<usize>> {
    const START: usize = "://".len();
    let rest = head(&text[START..]);
    let url = &rest[..span(rest, |it| !it.is_ascii_whitespace() && !b"\"'`".contains(&it))];
    let user = span(url, |it| !b":/[".contains(&it));
    if url.get(user) != Some(&b':') {
        let name = url[..user].iter().position(|&it| it == b'@')?;
        return (span(url, |it| it.is_ascii_alphanumeric() || it == b'_') >= 20)
            .then_some(START..START + name);
    }
    let after = &url[user + 1..];
    let host = span(after, |it| it != b'/');
    let is_port = after[..host].iter().all(u8::is_ascii_digit);
    // A password that was not encoded may hold a slash too.
    let end = (after[..host].iter().rposition(|&it| it == b'@'))
        .or_else(|| after.iter().position(|&it| it == b'@').filter(|_| !is_port))?;
    let start = START + user + 1;
    (end > 0 && !b"$<{[*".contains(&after[0])).then_some(start..start + end)
}
