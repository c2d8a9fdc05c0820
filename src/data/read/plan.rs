//! Which column of a file is the time, and which become the log's.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::units::{self, Timelike};
use super::{COLUMNS, ReadOptions, Selector, TimeColumn};
use crate::data::log::Unusable;
use crate::data::names;
use crate::math::stats;
use crate::{Error, Result, words};

/// What the head of a file shows of one column.
#[derive(Debug, Default)]
pub struct Heading {
    pub name: String,
    /// From a row of units or an array's type.
    pub unit: Option<String>,
    /// Its first numbers.
    pub sample: Vec<f64>,
    pub holds_dates: bool,
}

/// Positions among the headings.
#[derive(Debug)]
pub struct Plan {
    pub time: Option<usize>,
    pub episode: Option<usize>,
    /// Each with its name in the log.
    pub columns: Vec<(String, usize)>,
    pub unusable: IndexMap<String, Unusable>,
}

/// The name of a column that has none.
pub fn unnamed(index: usize) -> String {
    format!("column{index}")
}

impl Heading {
    /// Seconds in one unit, if the heading says.
    pub fn seconds_per_unit(&self) -> Option<f64> {
        units::in_name(&self.name).or_else(|| self.unit.as_deref().and_then(units::seconds_per))
    }

    fn rises_evenly(&self) -> bool {
        let steps: Vec<f64> =
            self.sample.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step| step != 0.0).collect();
        let typical = stats::median(&steps);
        let even = steps.iter().filter(|&step| (step / typical - 1.0).abs() < 0.1).count();
        // A quantised temperature also rises in even steps, but rarely from one row to the next.
        typical > 0.0 && even * 10 >= steps.len() * 8 && steps.len() * 10 >= (self.sample.len() - 1) * 9
    }

    fn counts_episodes(&self) -> bool {
        let counts = self.sample.is_sorted() && self.sample.iter().all(|label| label.fract() == 0.0);
        ["episode", "__episode"].contains(&self.name.to_lowercase().as_str()) && counts && !self.sample.is_empty()
    }
}

impl Plan {
    pub fn new(headings: &[Heading], options: &ReadOptions) -> Result<Self> {
        COLUMNS.check(headings.len().max(options.columns.len()) as f64)?;
        let chosen = options.columns.iter().map(|(name, selector)| Ok((name.clone(), locate(selector, headings)?)));
        let mut columns = chosen.collect::<Result<Vec<_>>>().map_err(|error| error.argument("columns"))?;
        let renamed = |wanted: &str| columns.iter().find(|(name, _)| name == wanted).map(|&(_, index)| index);
        // A column that the user takes as a signal is not also taken as the time on a mere likeness.
        let is_time = |&index: &usize| {
            likeness(&headings[index]) == Timelike::Surely || columns.iter().all(|&(_, chosen)| chosen != index)
        };
        let time = match &options.time {
            TimeColumn::Find => {
                renamed("t").or_else(|| renamed("time")).or_else(|| find_time(headings).filter(is_time))
            }
            TimeColumn::Absent => None,
            TimeColumn::Given(Selector::Name(name)) if renamed(name).is_some() => renamed(name),
            TimeColumn::Given(selector) => Some(locate(selector, headings).map_err(|error| error.argument("time"))?),
        };
        if time.is_none() && (options.time_unit.is_some() || options.time_format.is_some()) {
            let names = words::list(headings.iter().map(|heading| &heading.name));
            return Err(Error::invalid("a unit or a format of time is given, but no column is known to hold the time")
                .hint(format!("name one of {names} with `time:`")));
        }
        let episode = headings.iter().rposition(Heading::counts_episodes).filter(|&index| Some(index) != time);
        let mut unusable = IndexMap::new();
        // A log gives its times as `t`, in seconds.
        columns.retain(|(name, index)| name != "t" || Some(*index) != time);
        if options.columns.is_empty() {
            let signals = (0..headings.len()).filter(|&index| ![time, episode].contains(&Some(index)));
            let mut positions: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
            signals.clone().for_each(|index| positions.entry(&headings[index].name).or_default().push(index));
            for (index, name) in signals.map(|index| (index, &headings[index].name)) {
                if let [first, second, ..] = positions[name.as_str()][..] {
                    let cause = format!("columns {first} and {second} are both named `{name}`");
                    let remedy = format!("choose by position in `read`, as in `columns: {{y: {second}}}`");
                    unusable.insert(name.clone(), Unusable { cause, remedy });
                } else {
                    columns.push((name.clone(), index));
                }
            }
        }
        Ok(Self { time, episode, columns, unusable })
    }
}

fn likeness(heading: &Heading) -> Timelike {
    units::timelike(&heading.name, heading.unit.as_deref())
}

fn find_time(headings: &[Heading]) -> Option<usize> {
    let rank = |heading: &Heading| match likeness(heading) {
        Timelike::Surely if heading.name == "__time" => Some(0),
        Timelike::Surely if heading.holds_dates || heading.rises_evenly() => Some(1),
        Timelike::Surely => Some(2),
        _ if heading.holds_dates && heading.sample.first() != heading.sample.last() => Some(3),
        Timelike::Perhaps if heading.rises_evenly() => Some(4),
        _ => None,
    };
    headings
        .iter()
        .enumerate()
        .filter_map(|(index, heading)| Some((rank(heading)?, index)))
        .min()
        .map(|(_, index)| index)
}

fn locate(selector: &Selector, headings: &[Heading]) -> Result<usize> {
    let known: Vec<&str> = headings.iter().map(|heading| heading.name.as_str()).collect();
    match selector {
        // A header in a comment has lost its `#`, which the user may well have copied.
        Selector::Name(name) => names::find(name, &known)
            .or_else(|error| names::find(name.trim_start_matches(['#', ' ']), &known).map_err(|_| error)),
        &Selector::Index(index) if index < known.len() => Ok(index),
        Selector::Index(index) => {
            Err(Error::invalid(format!("there is no column {index} among {}", words::count(known.len(), "column")))
                .hint(format!("they are counted from 0: {}", words::list(known))))
        }
    }
}
