//! Gives each moment of one run to exactly one thing. Times are in milliseconds since 1970.

/// A longer silence is no reply of a model: the machine slept, or the session was put aside.
const LONGEST_REPLY: i64 = 15 * 60_000;

/// Where two fall on one moment, they count in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// The end of the call at this position among the events.
    Result(usize),
    Prompt,
    /// The model's reply, or a call in it.
    Reply,
    /// A call of which only one time is known, so that it cannot be told from the next reply.
    Unmeasured,
}

#[derive(Default, Clone, Copy)]
pub struct Parts {
    pub wall: i64,
    pub model: i64,
    pub away: i64,
    /// The model and tools together.
    pub undivided: i64,
    pub unexplained: i64,
}

impl std::ops::AddAssign for Parts {
    fn add_assign(&mut self, other: Self) {
        self.wall += other.wall;
        self.model += other.model;
        self.away += other.away;
        self.undivided += other.undivided;
        self.unexplained += other.unexplained;
    }
}

#[derive(Default)]
pub struct Timeline {
    /// Each with its time, and when it began.
    marks: Vec<(i64, Mark, i64)>,
}

impl Timeline {
    pub fn mark(&mut self, time: i64, mark: Mark) {
        self.marks.push((time, mark, time));
    }

    /// `start` must have a mark.
    pub fn call(&mut self, position: usize, start: i64, end: i64) {
        self.marks.push((end, Mark::Result(position), start));
    }

    /// Empties it. While calls overlap, the time is that of the one that ends first: a call that
    /// stands in line behind another is not slow, and a sub-agent's calls come before the call that
    /// started it. `spend(position, time)` is called once for each call.
    pub fn divide(&mut self, parts: &mut Parts, mut spend: impl FnMut(usize, i64)) {
        self.marks.sort_unstable();
        let marks = &self.marks;
        // The gaps that no call has taken yet, each known by the mark that closes it.
        let mut free: Vec<usize> = Vec::new();
        for (at, &(_, mark, start)) in marks.iter().enumerate() {
            free.extend((at > 0).then_some(at));
            if let Mark::Result(position) = mark {
                let mut own = 0;
                while let Some(gap) = free.pop_if(|gap| marks[*gap - 1].0 >= start) {
                    own += marks[gap].0 - marks[gap - 1].0;
                }
                parts.wall += own;
                spend(position, own);
            }
        }
        let is_measured = marks.iter().any(|it| matches!(it.1, Mark::Result(_)));
        // Then a reply's one time may as well be that at which it was asked for.
        let is_coarse = !is_measured && marks.iter().any(|it| it.1 == Mark::Unmeasured);
        for gap in free {
            let ((start, opening, _), (end, closing, _)) = (marks[gap - 1], marks[gap]);
            let part = match (opening, closing) {
                (_, Mark::Prompt) => &mut parts.away,
                (Mark::Unmeasured, _) => &mut parts.undivided,
                _ if end - start > LONGEST_REPLY => &mut parts.unexplained,
                _ if is_coarse => &mut parts.undivided,
                _ => &mut parts.model,
            };
            *part += end - start;
            parts.wall += end - start;
        }
        self.marks.clear();
    }
}
