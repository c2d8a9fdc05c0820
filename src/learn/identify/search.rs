//! The order in which recipes are tried.

use rayon::prelude::*;

use super::lags::MOST_OUTPUT_LAGS;
use super::recipe::Family;
use super::{Clues, Recipe, Validation, Verdict};
use crate::learn::{Horizon, Narx, Regression};

/// A model with ten times the size must have an error that is 10^this times smaller. One record seldom shows all
/// that a plant will be asked to do, and the smaller model strays less beyond it.
const PARSIMONY: f64 = 0.04;

/// The work that the search may spend, in rows × parameters² or their equivalent. Time would differ between machines.
const BUDGET: f64 = 1e10;

/// The most terms of a polynomial that is tried whole.
const WHOLE: f64 = 60.0;

/// A recipe is not tried if its error would have to be e^this times smaller than the best's.
const HOPELESS: f64 = 2.0;

/// With fewer swings than this in the log, networks are averaged over this many members.
const FEW_SWINGS: f64 = 300.0;
const MEMBERS: usize = 8;

/// Rounds of trying the best recipe's neighbours.
const ROUNDS: usize = 6;

/// A recipe that did not diverge.
pub(super) struct Trial {
    pub recipe: Recipe,
    pub error: f64,
    is_final: bool,
    cost: f64,
}

pub(super) struct Search<'a> {
    validation: &'a Validation,
    clues: &'a Clues,
    tried: Vec<Recipe>,
    /// Best first.
    trials: Vec<Trial>,
    /// The work that may still be spent.
    budget: f64,
}

impl<'a> Search<'a> {
    /// Every recipe that did not diverge, best first.
    pub fn run(validation: &'a Validation, clues: &'a Clues, lags: Vec<Narx>, effort: f64) -> Vec<Trial> {
        let mut search = Self { validation, clues, tried: Vec::new(), trials: Vec::new(), budget: effort * BUDGET };
        let linear = |narx: Narx, horizon| Recipe { narx, family: Family::Linear, horizon };
        // A log without noise may have an exact linear model, which reads best in plain lags.
        search.try_all(lags.iter().map(|narx| linear(Narx { differences: 0, ..narx.clone() }, Horizon::Steps(1))));
        // One step ahead, a smooth input's lag passes for a delay, and extra lags mimic what a linear model lacks. So
        // the shortest structures get their chance beside the best.
        let undelayed = |narx: &Narx| Narx { nu: clues.short_window(narx.ny), delay: 1, ..narx.clone() };
        let short = (1..=3).filter_map(|ny| lags.iter().find(|narx| narx.ny == ny));
        let short: Vec<Narx> = short.flat_map(|narx| [narx.clone(), undelayed(narx)]).collect();
        let best = search.best().map(|best| Narx { differences: clues.differences(best.narx.ny), ..best.narx });
        let saturated = |narx: Narx| Narx { saturation: clues.saturation.clone(), ..narx };
        search.try_all(best.into_iter().chain(short).map(|narx| linear(saturated(narx), clues.horizon)));

        let plain = search.leaders();
        search.try_all(plain.iter().flat_map(|start| mechanisms(start, clues)));
        search.climb(2, |best| [mechanisms(best, clues), other_lags(best, clues)].concat());

        let starts = [search.leaders(), plain].concat();
        let families = [2, 3].map(|degree| Family::Polynomial { degree, terms: Some(24) });
        let members = if clues.swings() < FEW_SWINGS { MEMBERS } else { 1 };
        for family in families.into_iter().chain([Family::Network { units: 3, members }]) {
            search.try_all(starts.iter().map(|start| whole_if_small(Recipe { family, ..start.clone() })));
        }
        let neighbours = |best: &Recipe| [other_sizes(best), mechanisms(best, clues), other_lags(best, clues)].concat();
        search.climb(ROUNDS, neighbours);

        // A log without noise can pay for a polynomial that seemed hopeless, and one step ahead that costs little to try.
        let before = search.best();
        for degree in [3, 5] {
            let (family, horizon) = (Family::Polynomial { degree, terms: Some(24) }, Horizon::Steps(1));
            let small = starts.iter().filter(|start| Regression::candidates(start.features(), degree) <= 500.0);
            search.try_all(small.map(|start| whole_if_small(Recipe { family, horizon, ..start.clone() })));
        }
        if search.best() != before {
            search.climb(ROUNDS, neighbours);
        }
        search.trials
    }

    fn best(&self) -> Option<Recipe> {
        self.trials.first().map(|trial| trial.recipe.clone())
    }

    /// The best recipe of all, and the best of each low order unless it is far behind.
    fn leaders(&self) -> Vec<Recipe> {
        let simulated = || self.trials.iter().filter(|trial| trial.recipe.horizon == self.clues.horizon);
        let Some(best) = simulated().next() else { return Vec::new() };
        let of_order =
            |ny: usize| simulated().find(|trial| trial.recipe.narx.ny == ny && trial.error < 3.0 * best.error);
        std::iter::once(best).chain((1..=3).filter_map(of_order)).map(|trial| trial.recipe.clone()).collect()
    }

    /// Moves to the best neighbour for as long as that gains more than chance would.
    fn climb(&mut self, rounds: usize, neighbours: impl Fn(&Recipe) -> Vec<Recipe>) {
        for _ in 0..rounds {
            let Some(Trial { recipe, cost, .. }) = self.trials.first() else { return };
            let before = *cost;
            self.try_all(neighbours(&Recipe { horizon: self.clues.horizon, ..recipe.clone() }));
            if self.trials[0].cost > before - 0.02 {
                return;
            }
        }
    }

    /// Judges those that are new and that the budget still allows. Nothing beats a model that leaves only noise.
    fn try_all(&mut self, recipes: impl IntoIterator<Item = Recipe>) {
        if self.trials.first().is_some_and(|best| best.is_final) {
            return;
        }
        let first = self.tried.len();
        for recipe in recipes {
            let work = self.work(&recipe);
            let fits = 3.0 * recipe.parameters() < (self.validation.sample.rows() * recipe.narx.outputs.len()) as f64;
            let is_hopeless = self.best().is_some_and(|best| self.handicap(&recipe) > self.handicap(&best) + HOPELESS);
            if fits
                && (recipe.horizon == Horizon::Steps(1) || !is_hopeless && work < self.budget / 2.0)
                && recipe.features() > 0
                && !self.tried.contains(&recipe)
            {
                self.budget -= work;
                self.tried.push(recipe);
            }
        }
        let judge = |recipe: &Recipe| {
            let Verdict { error, is_final } = self.validation.judge(&recipe.on_trial())?;
            let cost = libm::log(error) + self.handicap(recipe);
            Some(Trial { recipe: recipe.clone(), error, is_final, cost })
        };
        let trials: Vec<Trial> = self.tried[first..].par_iter().with_max_len(1).filter_map(judge).collect();
        self.trials.extend(trials);
        self.trials.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    }

    /// What is added to the logarithm of a recipe's error. A log of a few dozen swings, however finely it is sampled,
    /// holds only that many independent errors, and among many candidates some large one will pass on them by luck.
    /// Akaike's final prediction error charges for that.
    fn handicap(&self, recipe: &Recipe) -> f64 {
        let errors = self.clues.swings() * recipe.narx.outputs.len() as f64;
        PARSIMONY * libm::log(recipe.size()) + 2.0 * recipe.freedom() / errors
    }

    fn work(&self, recipe: &Recipe) -> f64 {
        let (size, outputs) = (recipe.parameters() + 40.0, recipe.narx.outputs.len() as f64);
        let passes = match (recipe.horizon, recipe.on_trial().family) {
            (Horizon::Steps(1), _) => 0.02,
            (_, Family::Network { members, .. }) => 3.0 * members as f64,
            _ => 1.0,
        };
        passes
            * self.validation.training_rows().map(|rows| rows.max(4000)).sum::<usize>() as f64
            * outputs
            * size
            * size
    }
}

/// With or without an integrator, a friction and a hidden state.
fn mechanisms(recipe: &Recipe, clues: &Clues) -> Vec<Recipe> {
    let mut recipes = Vec::new();
    for output in &recipe.narx.outputs {
        recipes.push(recipe.with(|Recipe { narx, .. }| {
            let toggled = |name: &&String| narx.integrating.contains(name) != (*name == output);
            narx.integrating = narx.outputs.iter().filter(toggled).cloned().collect();
        }));
    }
    for friction in clues.frictions().into_iter().chain([Vec::new()]) {
        recipes.push(recipe.with(|recipe| recipe.narx.friction = friction));
    }
    for memory in clues.memories() {
        recipes.push(recipe.with(|Recipe { narx, .. }| {
            let toggled = |known: &f64| narx.memory.contains(known) != (*known == memory);
            narx.memory = clues.memories().into_iter().filter(toggled).collect();
        }));
    }
    recipes
}

/// With one lag more or fewer at any end.
fn other_lags(recipe: &Recipe, clues: &Clues) -> Vec<Recipe> {
    let Narx { nu, ny, delay, .. } = recipe.narx;
    let steps = [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1), (1, 1, 0)];
    let moved = |(du, dy, dd): (isize, isize, isize)| {
        let (nu, ny, delay) = (nu.checked_add_signed(du)?, ny.checked_add_signed(dy)?, delay.checked_add_signed(dd)?);
        let narx = Narx { nu, ny, delay, differences: clues.differences(ny), ..recipe.narx.clone() };
        (ny <= MOST_OUTPUT_LAGS && delay >= clues.least_delay()).then(|| Recipe { narx, ..recipe.clone() })
    };
    steps.into_iter().filter_map(moved).collect()
}

/// A larger or a smaller learner of the same kind.
fn other_sizes(recipe: &Recipe) -> Vec<Recipe> {
    let polynomial = |degree: usize, terms: usize| Family::Polynomial { degree, terms: Some(terms) };
    let families = match recipe.family {
        Family::Linear => vec![polynomial(2, recipe.features() + 4)],
        Family::Polynomial { degree, .. } => {
            let terms = recipe.parameters() as usize / recipe.narx.outputs.len() - 1;
            let degrees = [degree - 1, degree + 1, degree + 2].into_iter().filter(|degree| (2..=5).contains(degree));
            let others = [polynomial(degree, 2 * terms), polynomial(degree, terms.div_ceil(2))];
            others.into_iter().chain(degrees.map(|degree| polynomial(degree, terms))).collect()
        }
        Family::Network { units, members } => {
            [2 * units, units.div_ceil(2)].map(|units| Family::Network { units, members }).into()
        }
    };
    families.into_iter().map(|family| whole_if_small(Recipe { family, ..recipe.clone() })).collect()
}

/// Terms are chosen by their one-step error, which noise misleads. A small polynomial is better left whole.
fn whole_if_small(mut recipe: Recipe) -> Recipe {
    let features = recipe.features();
    if let Family::Polynomial { degree, terms } = &mut recipe.family {
        let all = Regression::candidates(features, *degree);
        *terms = terms.filter(|&terms| all > WHOLE.min(1.5 * terms as f64).max(terms as f64));
    }
    recipe
}
