//! Chooses the filters of the default inverse. Rounds of moving the bank alternate with rounds of the growing
//! network, since until a network has met the nonlinearity any filter seems to help.

mod consensus;
mod modes;
mod neighbours;

pub use consensus::consensus;
use serde::{Deserialize, Serialize};

use crate::data::Log;
use crate::learn::growing::{Blocks, Hidden, LastLayer, Table};
use crate::learn::{Bank, Mode, Model, inputs_and_outputs};
use crate::math::{Stream, stats};
use crate::{Result, words};

/// The constants of the search. Prices are in −2 ln likelihood for each block.
struct Settings {
    /// Rounds from nothing, and from an earlier model's bank.
    rounds: [usize; 2],
    /// Errors are averaged over this share of the time scale, which passes the references' band;
    averaging: f64,
    /// or over this share of the window that noise calls for, if that is more.
    averaging_in_noise: f64,
    /// The factor between neighbouring windows.
    widen: f64,
    /// The widest half-window in time scales, beyond which a polynomial no longer follows the output.
    widest: f64,
    /// The share of the highest derivative that may be sensor noise.
    noise_share: f64,
    /// A feature's price, times the blocks. It is about Schwarz's ln(blocks), doubled for correlated errors.
    feature_price: f64,
    /// The least price of a feature: the errors of an unfinished network do not average out with more data.
    least_price: f64,
    /// A mode's. Over a narrow band a few can mimic any misfit, while a true one explains most of it.
    mode_price: f64,
    /// What a move must gain, times the blocks, to be more than chance.
    significant: f64,
    /// The most modes of one output.
    modes: usize,
}

const SETTINGS: Settings = Settings {
    rounds: [8, 3],
    averaging: 0.25,
    averaging_in_noise: 0.4,
    widen: 1.3,
    widest: 3.0,
    noise_share: 0.25,
    feature_price: 12.0,
    least_price: 0.02,
    mode_price: 0.4,
    significant: 4.0,
    modes: 3,
};

/// An inverse whose filters are left to the log. Columns that are not named are the plant's, as its log records them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Filters {
    /// The columns to produce.
    pub inputs: Option<Vec<String>>,
    /// The columns to track.
    pub outputs: Option<Vec<String>>,
}

/// A log, with what the search needs to know of it.
struct BankSearch<'a> {
    log: &'a Log,
    /// The narrowest bank of the log's columns, with the averaging that suits it.
    plain: Bank,
    /// The samples in which the fastest input turns by one radian.
    time_scale: f64,
    /// The standard deviation of each output's sensor noise.
    noise: Vec<f64>,
}

impl Filters {
    /// A model on the bank that suits a log, for a learner to go on from. `from` was fitted to an earlier part of it.
    pub(crate) fn choose(&self, log: &Log, from: Option<&Model>, stream: Stream) -> Result<Model> {
        let search = BankSearch::new(self, log)?;
        let afresh = || search.rounds(search.first_bank()?, None, stream.child("afresh"));
        let is_same = |bank: &&Bank| bank.inputs == search.plain.inputs && bank.outputs == search.plain.outputs;
        let Some(bank) = from.and_then(|from| from.layout.bank.as_ref()).filter(is_same) else { return afresh() };
        let onward =
            || search.rounds(Bank { averaging: search.plain.averaging, ..bank.clone() }, from, stream.child("onward"));
        // Choices made on little data can be traps, so a fresh fit competes while the data still grows fast.
        if log.episodes().len() > 4 && !log.episodes().len().is_power_of_two() {
            return onward();
        }
        let (afresh, onward) = rayon::join(afresh, onward);
        let models = [afresh?, onward?];
        let margins = models.iter().filter_map(|model| Some(model.layout.bank.as_ref()?.margin()));
        let blocks = search.blocks(margins.max().unwrap_or(0))?;
        let polish = |model: &Model| Table::new(log, model.layout.clone(), &blocks)?.round(Some(model), None);
        let (afresh, onward) = rayon::join(|| polish(&models[0]), || polish(&models[1]));
        let (afresh, onward) = (afresh?, onward?);
        Ok(if afresh.fit.log_evidence > onward.fit.log_evidence { afresh.model } else { onward.model })
    }

    /// The level, rate and acceleration of each output, smoothed and delayed to suit a log.
    pub fn first_bank(&self, log: &Log) -> Result<Bank> {
        BankSearch::new(self, log)?.first_bank()
    }
}

impl<'a> BankSearch<'a> {
    fn new(filters: &Filters, log: &'a Log) -> Result<Self> {
        let (inputs, outputs) = inputs_and_outputs(filters.inputs.as_deref(), filters.outputs.as_deref(), log.roles())?;
        log.require_varying(inputs.iter().chain(outputs))?;
        let episodes = |name: &String| log.column(name).map(|column| log.episodes().map(move |rows| &column[rows]));
        let mut time_scale = log.longest() as f64 / 20.0;
        for input in inputs {
            time_scale = time_scale.min(stats::roughness(episodes(input)?, 1) / stats::roughness(episodes(input)?, 2));
        }
        let noise = outputs.iter().map(|output| episodes(output).map(stats::sensor_noise)).collect::<Result<_>>()?;
        let (delays, averaging) = (vec![0; outputs.len()], (SETTINGS.averaging * time_scale).round() as usize);
        let (inputs, outputs, orders) = (inputs.into(), outputs.into(), Bank::FEWEST_ORDERS);
        let plain = Bank { inputs, outputs, half_window: 0, orders, delays, modes: Vec::new(), averaging };
        let mut search = Self { log, plain, time_scale, noise };
        let blocks = search.blocks(log.longest() / 20)?;
        let window = search.quiet(Bank { orders: 5, ..search.plain.clone() }, &blocks)?.half_window;
        search.plain.averaging = blocks.spacing.max((SETTINGS.averaging_in_noise * window as f64) as usize);
        Ok(search)
    }

    fn blocks(&self, margin: usize) -> Result<Blocks> {
        Blocks::new(self.log, self.plain.averaging, margin)
    }

    fn table(&self, bank: &Bank, blocks: &Blocks) -> Result<Table> {
        Table::new(self.log, bank.layout()?, blocks)
    }

    /// The best last layer on a bank, beside a model's hidden units.
    fn last_layer(&self, bank: &Bank, model: Option<&Model>, blocks: &Blocks) -> Result<LastLayer> {
        let table = self.table(bank, blocks)?;
        Hidden::of(model, &table).last_layer(&table)
    }

    /// Its misfit, with the price of what the bank has.
    fn criterion(&self, bank: &Bank, model: Option<&Model>, blocks: &Blocks) -> f64 {
        let price = (SETTINGS.feature_price / blocks.count()).max(SETTINGS.least_price);
        self.last_layer(bank, model, blocks).map_or(f64::INFINITY, |layer| layer.misfit())
            + price * (bank.orders * bank.outputs.len()) as f64
            + price.max(SETTINGS.mode_price) * bank.modes.iter().map(Mode::parts).sum::<usize>() as f64
    }

    fn rounds(&self, mut bank: Bank, from: Option<&Model>, stream: Stream) -> Result<Model> {
        let mut model = from.cloned();
        for index in 0..SETTINGS.rounds[usize::from(from.is_some())] {
            let mut is_settled = false;
            if let Some(model) = &model {
                // Within this margin every neighbour is fully known.
                let blocks = self.blocks(bank.margin() + bank.half_window / 3 + 2)?;
                is_settled = !self.improve(&mut bank, model, &blocks)?;
                if !is_settled {
                    self.improve(&mut bank, model, &blocks)?;
                }
                bank = self.refine_poles(bank, model, &blocks);
            }
            let round = self
                .table(&bank, &self.blocks(bank.margin())?)?
                .round(model.as_ref(), Some(stream.index(index as u64)))?;
            model = Some(round.model);
            if is_settled && round.is_settled {
                break;
            }
        }
        Ok(model.expect("there is a round"))
    }
}

/// Names an inverse that is unstable, as its anticausal modes show.
pub(crate) fn unstable_inverse(model: &Model) -> Option<String> {
    let bank = model.layout.bank.as_ref()?;
    let slowest = bank.modes.iter().filter(|mode| mode.anticausal).map(|mode| 1.0 / mode.decay).fold(0.0, f64::max);
    let (length, unit) = model.dt.map_or((slowest, "samples"), |dt| (slowest * dt, "s"));
    (slowest >= bank.averaging as f64).then(|| {
        format!(
            "the plant's inverse is unstable (a non-minimum-phase zero, with a time constant of about {} {unit}), so \
             the model works from a preview of the desired output and must start moving before it does",
            words::number((length * 100.0).round() / 100.0)
        )
    })
}
