//! Tokens by kind, and what each kind costs.

/// Tokens, each counted under one kind.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Used {
    /// Input that was neither read from the cache nor written to it.
    pub fresh: f64,
    pub read: f64,
    /// Written for five minutes, and for an hour.
    pub written: f64,
    pub written_1h: f64,
    pub output: f64,
}

impl Used {
    /// From figures as traces give them, where NaN is unknown: input includes the cache, and writes
    /// include those for an hour. `None` if they contradict each other.
    pub fn of_stated(figures: [f64; 5]) -> Option<Self> {
        let [input, read, written, written_1h, output] =
            figures.map(|count| if count.is_nan() { 0.0 } else { count });
        let (fresh, written) = (input - read - written, written - written_1h.min(written));
        let written_1h = input - fresh - read - written;
        let is_sound = [fresh, read, written, written_1h, output].iter().all(|&it| it >= 0.0);
        is_sound.then_some(Self { fresh, read, written, written_1h, output })
    }

    pub fn input(self) -> f64 {
        self.fresh + self.read + self.written + self.written_1h
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            fresh: self.fresh + other.fresh,
            read: self.read + other.read,
            written: self.written + other.written,
            written_1h: self.written_1h + other.written_1h,
            output: self.output + other.output,
        }
    }

    /// What these totals hold beyond `part`. Totals do not say how long writes are kept, so the
    /// rest is taken to be like the part.
    pub fn beyond(self, part: Self) -> Self {
        let writes = |used: Self| used.written + used.written_1h;
        let more = |total: f64, part: f64| (total - part).max(0.0);
        let output = more(self.output, part.output);
        if self.input() <= part.input() {
            return Self { output, ..Self::default() };
        }
        let (read, written) = (more(self.read, part.read), more(writes(self), writes(part)));
        let written_1h = (written * part.written_1h / writes(part).max(1.0)).round();
        let fresh = more(self.input() - part.input(), read + written);
        Self { fresh, read, written: written - written_1h, written_1h, output }
    }
}

/// Dollars a token.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub fresh: f64,
    pub read: f64,
    pub written: f64,
    pub written_1h: f64,
    pub output: f64,
}

impl Rates {
    /// The usual proportions. They only ever divide a recorded cost, where its model has no price.
    pub const USUAL: Self =
        Self { fresh: 1e-6, read: 1e-7, written: 1.25e-6, written_1h: 2e-6, output: 5e-6 };

    /// Of the input that was not read from the cache.
    pub fn of_uncached(self, used: Used) -> f64 {
        used.fresh * self.fresh + used.written * self.written + used.written_1h * self.written_1h
    }

    pub fn of(self, used: Used) -> f64 {
        self.of_uncached(used) + used.read * self.read + used.output * self.output
    }

    pub fn times(self, factor: f64) -> Self {
        Self {
            fresh: self.fresh * factor,
            read: self.read * factor,
            written: self.written * factor,
            written_1h: self.written_1h * factor,
            output: self.output * factor,
        }
    }
}

/// A model's rates on one day, each for requests with more input than its number, ascending. The
/// first is for all the others. Empty if the model has no price.
pub struct Tariff(pub Vec<(f64, Rates)>);

impl Tariff {
    pub fn is_known(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn at(&self, input: f64) -> Option<Rates> {
        self.0.iter().rfind(|tier| input > tier.0).or(self.0.first()).map(|tier| tier.1)
    }
}
