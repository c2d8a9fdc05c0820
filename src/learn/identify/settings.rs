//! The tuned constants of the search, each with its reason.

use crate::learn::network::SecondOrder;

pub(super) struct Settings {
    /// The most lags of the outputs: four modes. Higher orders seldom run free on noisy logs.
    pub output_lags: usize,
    /// The most consecutive lags of the inputs: a numerator of that order, and some doubt about the delay.
    pub input_lags: usize,
    /// The most lagged inputs that are folded into one triangle, whose cost is their square.
    pub lagged_inputs: usize,
    /// Each order up to this keeps a candidate in the race, since extra lags mimic what a linear model lacks.
    pub low_orders: usize,
    /// One drops out when its error is this many times the best's. It then does not catch up, and only costs work.
    pub far_behind: f64,

    /// From this many samples in a time scale on, neighbouring lags are nearly equal and their differences serve better.
    pub fine_sampling: f64,
    /// The time scales that a model runs free over in training: enough for a lightly damped mode to ring out.
    pub horizon: f64,
    /// Widths at which a Coulomb friction might saturate, as shares of the RMS rate: from a switch to a soft knee.
    pub friction_widths: [f64; 3],
    /// Time constants that a hidden state might have, in time scales. Neighbours together stand for those between.
    pub memories: [f64; 3],
    /// The log must hold a memory this many times over. Else it would serve as a clock, and fit a drift.
    pub memory_repeats: f64,
    /// An output is held at a stop for at least this many samples and this share of all. A rounded peak has fewer.
    pub stop_samples: (usize, f64),
    /// It must have fewer beside the stop: within this share of its range, or this many steps of its rounding.
    pub stop_band: (f64, f64),

    /// A polynomial's first number of terms. The climb halves and doubles it.
    pub terms: usize,
    /// The highest degree. Higher ones seldom stay bounded.
    pub degree: usize,
    /// The most candidate terms of a polynomial that is tried outside the budget.
    pub cheap_candidates: f64,
    /// A network's first number of units. The climb halves and doubles it.
    pub units: usize,
    /// A network's one-step fit only has to bring it near; training on simulation error does the rest.
    pub first_fit: SecondOrder,
    /// With fewer swings than this in the log, single networks scatter, so they are averaged.
    pub few_swings: f64,
    /// The members of that average.
    pub members: usize,
    /// How many are judged in their place, since more only average better.
    pub judged_members: usize,

    /// A model with e times the parameters must have an error that is e^this times smaller. One record seldom shows all
    /// that a plant will be asked to do, and the smaller model strays less beyond it.
    pub parsimony: f64,
    /// A log counts as holding at least this many swings, or the penalty would leave only the smallest model.
    pub fewest_swings: f64,
    /// The work that the search may spend, in rows × parameters² or their equivalent. Time would differ between machines.
    pub budget: f64,
    /// Rounds of trying the best recipe's neighbours. The budget seldom lasts for more.
    pub rounds: usize,
    /// Those among linear models, which must leave work for the rest.
    pub linear_rounds: usize,

    /// Rows that the search looks at. More would spend the budget on fewer recipes.
    pub sample_rows: usize,
    /// A longer log lends them in this many stretches, which are long enough to run free.
    pub stretches: usize,
    /// Up to this many rows, one held-out part says too little: each fifth is held out in turn, and not the last third.
    pub short_log: usize,
    /// A share of an output's deviation that is only rounding.
    pub exact: f64,
    /// Errors whose autocorrelation is below this are all but white.
    pub white: f64,
    /// An output whose autocorrelation is above this is too slow for its misfit to be white.
    pub slow: f64,
    /// The trial inputs swing this much further than the logged ones, as the next experiment's may.
    pub trial_gain: f64,
    /// They jump by this share of their deviation, this many times, which excites what a smooth log does not.
    pub trial_jumps: (f64, usize),
}

pub(super) const SETTINGS: Settings = Settings {
    output_lags: 8,
    input_lags: 12,
    lagged_inputs: 600,
    low_orders: 3,
    far_behind: 3.0,

    fine_sampling: 5.0,
    horizon: 128.0,
    friction_widths: [0.01, 0.05, 0.25],
    memories: [0.5, 2.0, 8.0],
    memory_repeats: 20.0,
    stop_samples: (5, 0.005),
    stop_band: (0.02, 3.5),

    terms: 24,
    degree: 5,
    cheap_candidates: 500.0,
    units: 3,
    first_fit: SecondOrder { iterations: 25, ridge: None, rows: 4000 },
    few_swings: 300.0,
    members: 8,
    judged_members: 3,

    parsimony: 0.08,
    fewest_swings: 20.0,
    budget: 1e10,
    rounds: 6,
    linear_rounds: 2,

    sample_rows: 40_000,
    stretches: 4,
    short_log: 4000,
    exact: 1e-8,
    white: 0.1,
    slow: 0.7,
    trial_gain: 1.2,
    trial_jumps: (0.3, 200),
};
