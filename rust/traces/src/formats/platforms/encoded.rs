//! Values that a platform saves as JSON inside a string, at times twice over.

use super::python_literal;
use crate::format::*;

const MOST_LAYERS: usize = 3;

pub struct Decoded<'a> {
    saved: Json<'a>,
    /// A list of one item, since a document cannot be a string or a number.
    inner: Option<Document>,
}

fn listed(text: &str) -> Option<Document> {
    let list = Document::parse(format!("[{text}]").as_bytes())?;
    let is_one = list.root().items().count() == 1;
    is_one.then_some(list)
}

impl<'a> Decoded<'a> {
    /// Text that is no JSON stays as it is.
    pub fn of(saved: Json<'a>) -> Self {
        let mut decoded = Self { saved, inner: None };
        for _ in 0..MOST_LAYERS {
            let value = decoded.value();
            let may_be = matches!(value.raw(), [b'{' | b'[', ..] | [b'\\', b'"', ..] | b"null");
            match (value.is_text() && may_be).then(|| listed(&value.string())).flatten() {
                None => break,
                inner => decoded.inner = inner,
            }
        }
        decoded
    }

    /// Also takes a dictionary as Python prints it.
    pub fn or_literal(mut self) -> Self {
        let value = self.value();
        if value.is_text() && value.raw().starts_with(b"{") {
            let inner = python_literal::as_json(&value.string()).and_then(|json| listed(&json));
            self.inner = inner.or(self.inner);
        }
        self
    }

    pub fn value(&self) -> Json<'_> {
        self.inner.as_ref().map_or(self.saved, |list| list.root().first())
    }
}
