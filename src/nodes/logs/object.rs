//! A log as a value of the language.

use crate::data::Log;
use crate::nodes::prelude::*;

impl Object for Log {
    const NAME: &'static str = "log";

    fn summary(&self) -> String {
        let (rows, episodes) = (words::count(self.rows(), "row"), words::count(self.episodes().len(), "episode"));
        let rate = self.dt().map_or(String::new(), |dt| format!(" every {} s", words::number(dt)));
        format!("a log of {}: {rows}{rate}, in {episodes}", words::list(self.names()))
    }

    fn members(&self) -> Vec<(String, Value)> {
        self.columns().map(|(name, values)| (name.to_owned(), values.clone().into_value())).collect()
    }

    fn respell(&self, name: &str) -> Option<String> {
        self.resolve(name).ok().map(str::to_owned)
    }

    fn withheld(&self, name: &str) -> Option<Error> {
        self.column(self.resolve(name).ok()?).err()
    }
}

object! {
    /// Named columns at one sample time, in one or more episodes. Each column is a field.
    Log, cached, open;
    /// The time of each row.
    t(log) -> Vec<f64> = log.times().collect();
    /// The sample time in seconds, or `none` for a log that is counted in samples.
    dt(log) -> Option<f64> = log.dt();
    /// The names of the columns.
    columns(log) -> Vec<String> = log.names().map(String::from).collect();
    /// The number of rows.
    rows(log) -> usize = log.rows();
    /// Each episode as a log of its own.
    episodes(log) -> Vec<Log> = log.episodes().map(|rows| log.take([rows])).collect::<Result<_>>()?;
}
