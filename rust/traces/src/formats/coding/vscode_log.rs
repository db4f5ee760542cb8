//! Replays VS Code's log of changes to a chat.

use crate::format::*;

/// Chats are a few levels deep. The limit keeps the tree shallow enough to walk and to free.
const MAX_PATH: usize = 32;

#[derive(Debug, thiserror::Error)]
#[error("a change to a part of the chat that is not there")]
pub struct Stray;

impl Facts for Stray {}

/// A value that stays text until a change reaches into it.
pub enum Node {
    Text(Vec<u8>),
    Object(Vec<(Vec<u8>, Node)>),
    List(Vec<Node>),
}

impl Default for Node {
    fn default() -> Self {
        Self::Text(b"null".into())
    }
}

impl Node {
    pub fn of(json: Json<'_>) -> Self {
        match json {
            _ if json.is_text() => Self::Text([b"\"", json.raw(), b"\""].concat()),
            _ if json.exists() => Self::Text(json.raw().into()),
            _ => Self::default(),
        }
    }

    /// Kind 1 sets the value at a path, 2 cuts the list there and adds to it, and 3 deletes.
    pub fn apply(&mut self, change: Json<'_>) -> Result<(), Stray> {
        let [kind, path, value, length] = change.pick(["kind", "k", "v", "i"]);
        if !path.is_list() || path.items().count() > MAX_PATH {
            return Err(Stray);
        }
        let node = path.items().try_fold(self, Self::child).ok_or(Stray)?;
        match kind.int() {
            Some(1) => *node = Self::of(value),
            Some(2) => {
                if matches!(node, Self::Text(text) if text == b"null") {
                    *node = Self::List(Vec::new());
                }
                let Self::List(items) = node.unfold() else { return Err(Stray) };
                items
                    .truncate(length.int().and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX));
                items.extend(value.items().map(Self::of));
            }
            Some(3) => *node = Self::default(),
            _ => return Err(Stray),
        }
        Ok(())
    }

    fn unfold(&mut self) -> &mut Self {
        if let Self::Text(text) = self
            && let Some(document) = Document::parse(text)
        {
            let json = document.root();
            let members = json.members().map(|(key, value)| (key.raw().into(), Self::of(value)));
            *self = match json.is_list() {
                true => Self::List(json.items().map(Self::of).collect()),
                false => Self::Object(members.collect()),
            };
        }
        self
    }

    /// A member is added if it is missing, and so is an item just past the end.
    fn child(&mut self, key: Json<'_>) -> Option<&mut Self> {
        match self.unfold() {
            Self::Text(_) => None,
            Self::List(items) => {
                let index = usize::try_from(key.int()?).ok()?;
                if index == items.len() {
                    items.push(Self::default());
                }
                items.get_mut(index)
            }
            Self::Object(members) => {
                let index = members.iter().position(|it| it.0 == key.raw()).unwrap_or_else(|| {
                    members.push((key.raw().into(), Self::default()));
                    members.len() - 1
                });
                Some(&mut members[index].1)
            }
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Text(text) => out.extend(text),
            Self::List(items) => {
                out.push(b'[');
                for (index, item) in items.iter().enumerate() {
                    out.extend((index > 0).then_some(b','));
                    item.write(out);
                }
                out.push(b']');
            }
            Self::Object(members) => {
                out.push(b'{');
                for (index, (key, value)) in members.iter().enumerate() {
                    out.extend((index > 0).then_some(b','));
                    out.extend([b"\"", &key[..], b"\":"].concat());
                    value.write(out);
                }
                out.push(b'}');
            }
        }
    }
}
