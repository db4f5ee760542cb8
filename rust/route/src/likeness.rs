//! How like a request is to each destination's examples.

use std::cmp::Reverse;

use crate::shelves::{Shelf, Shelves};
use crate::vector::{UNIT, Vector};
use crate::words::{owner_of, table_of};

const NEAREST: usize = 3;
const MOST_BACKGROUND: f64 = 0.99;

pub struct Neighbour {
    pub destination: u32,
    pub text: String,
    pub similarity: f64,
}

/// On a scale where 0 is as like as the examples of two destinations, and 1 is the same text.
#[derive(Clone, Copy)]
pub struct Likeness {
    /// The mean over all the examples.
    pub mean: f64,
    /// To the direction of their sum.
    pub centre: f64,
    /// The mean over the nearest few.
    pub nearby: f64,
    pub nearest: f64,
}

/// An example's product with the request, its text and its vector.
type Hit<'a> = (i32, &'a str, &'a Vector);

#[derive(Default)]
struct Scan<'a> {
    size: f64,
    sum: &'a [i64],
    total_product: i64,
    /// Best first.
    nearest: Vec<Hit<'a>>,
}

impl<'a> Scan<'a> {
    fn of(shelf: &'a Shelf, request: &Vector) -> Self {
        let mut scan = Self { sum: &shelf.sum, ..Self::default() };
        for (text, example) in &shelf.examples {
            let product = example.vector.dot(request);
            scan.size += 1.0;
            scan.total_product += i64::from(product);
            if scan.nearest.get(NEAREST - 1).is_none_or(|last| product > last.0) {
                let at = scan.nearest.partition_point(|hit| hit.0 >= product);
                scan.nearest.insert(at, (product, text, &example.vector));
                scan.nearest.truncate(NEAREST);
            }
        }
        scan
    }
}

/// Of the sum of the examples.
fn squared_length(scans: &[Scan<'_>]) -> i128 {
    let mut total = vec![0; scans.iter().map(|scan| scan.sum.len()).max().unwrap_or(0)];
    for scan in scans {
        total.iter_mut().zip(scan.sum).for_each(|(total, part)| *total += part);
    }
    total.iter().map(|&part| i128::from(part) * i128::from(part)).sum()
}

fn size(scans: &[Scan<'_>]) -> f64 {
    scans.iter().map(|scan| scan.size).sum()
}

pub struct Likenesses<'a> {
    request: &'a Vector,
    /// By table.
    scans: Vec<Scan<'a>>,
    /// The mean similarity between examples of different destinations, in which encoders differ.
    background: f64,
}

impl<'a> Likenesses<'a> {
    pub fn measure(shelves: &'a Shelves, request: &'a Vector) -> Self {
        let mut scans: Vec<_> = shelves.0.iter().map(|shelf| Scan::of(shelf, request)).collect();
        scans.resize_with(scans.len().next_multiple_of(2), Scan::default);
        let products = squared_length(&scans) - scans.chunks(2).map(squared_length).sum::<i128>();
        let pairs = size(&scans).powi(2) - scans.chunks(2).map(|it| size(it).powi(2)).sum::<f64>();
        let background = products as f64 / pairs.max(1.0) / (UNIT * UNIT);
        Self { request, scans, background: background.clamp(0.0, MOST_BACKGROUND) }
    }

    fn scaled(&self, product: f64) -> f64 {
        (product / (UNIT * UNIT) - self.background) / (1.0 - self.background)
    }

    pub fn to_vector(&self, vector: &Vector) -> f64 {
        self.scaled(f64::from(vector.dot(self.request)))
    }

    fn of(&self, scans: &[Scan<'_>]) -> Option<Likeness> {
        let scaled = |product| self.scaled(product);
        let mut best: Vec<_> = scans.iter().flat_map(|it| &it.nearest).map(|it| it.0).collect();
        best.sort_unstable_by_key(|&product| Reverse(product));
        best.truncate(NEAREST);
        let nearest = scaled(f64::from(*best.first()?));
        let nearby = scaled(best.iter().copied().map(f64::from).sum::<f64>() / best.len() as f64);
        let total = scans.iter().map(|it| it.total_product).sum::<i64>() as f64;
        let centre = scaled(total * UNIT / (squared_length(scans) as f64).sqrt().max(1.0));
        Some(Likeness { mean: scaled(total / size(scans)), centre, nearby, nearest })
    }

    /// To all of a destination's examples, and to those of the one table, if that has any.
    pub fn to(&self, destination: u32, stays: bool) -> Option<[Likeness; 2]> {
        let both = self.scans.get(table_of(destination, false) as usize..)?.get(..2)?;
        let all = self.of(both)?;
        Some([all, self.of(&both[usize::from(stays)..][..1]).unwrap_or(all)])
    }

    /// Nearest first, among the destinations that `is_shown`.
    pub fn neighbours(&self, is_shown: impl Fn(u32) -> bool) -> Vec<Neighbour> {
        let tables = (0..).zip(&self.scans).map(|(table, scan)| (owner_of(table).0, scan));
        let mut hits: Vec<_> = tables
            .filter(|it| is_shown(it.0))
            .flat_map(|(number, scan)| scan.nearest.iter().map(move |hit| (number, hit)))
            .map(|(number, hit)| (hit.2.cosine(self.request), hit.1, number))
            .collect();
        hits.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(b.1)));
        hits.dedup();
        let neighbour = |(cosine, text, destination): (f64, &str, u32)| Neighbour {
            destination,
            text: text.to_owned(),
            similarity: (cosine * 1e3).round() / 1e3,
        };
        hits.into_iter().take(NEAREST).map(neighbour).collect()
    }
}
