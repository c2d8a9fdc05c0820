//! The order in which recipes are tried.

use rayon::prelude::*;

use super::recipe::Family;
use super::{Clues, Recipe, SETTINGS, Validation, Verdict};
use crate::learn::{Horizon, Narx, Regression};

/// A recipe that did not diverge.
pub(super) struct Trial {
    pub recipe: Recipe,
    pub error: f64,
    is_final: bool,
    /// The logarithm of the error, plus the complexity penalty.
    cost: f64,
}

pub(super) struct RecipeSearch<'a> {
    validation: &'a Validation,
    clues: &'a Clues,
    tried: Vec<Recipe>,
    /// Best first.
    trials: Vec<Trial>,
    /// The work that may still be spent.
    budget: f64,
}

impl<'a> RecipeSearch<'a> {
    /// Every recipe that did not diverge, best first.
    pub fn run(validation: &'a Validation, clues: &'a Clues, lags: Vec<Narx>, effort: f64) -> Vec<Trial> {
        let mut search =
            Self { validation, clues, tried: Vec::new(), trials: Vec::new(), budget: effort * SETTINGS.budget };
        let linear = |narx: Narx, horizon| Recipe { narx, family: Family::Linear, horizon };
        // A log without noise may have an exact linear model, which reads best in plain lags.
        search.try_all(lags.iter().map(|narx| linear(Narx { differences: 0, ..narx.clone() }, Horizon::Steps(1))));
        // One step ahead, a smooth input's lag passes for a delay, and extra lags mimic what a linear model lacks. So
        // the shortest structures get their chance beside the best.
        let undelayed = |narx: &Narx| Narx { nu: clues.short_window(narx.ny), delay: 1, ..narx.clone() };
        let short = (1..=SETTINGS.low_orders).filter_map(|ny| lags.iter().find(|narx| narx.ny == ny));
        let short: Vec<Narx> = short.flat_map(|narx| [narx.clone(), undelayed(narx)]).collect();
        let best = search.best().map(|best| Narx { differences: clues.differences(best.narx.ny), ..best.narx });
        let saturated = |narx: Narx| Narx { saturation: clues.saturation.clone(), ..narx };
        search.try_all(best.into_iter().chain(short).map(|narx| linear(saturated(narx), clues.horizon)));

        search.try_all(search.leaders().iter().flat_map(|start| mechanisms(start, clues)));
        search.climb(SETTINGS.linear_rounds, |best| [mechanisms(best, clues), other_lags(best, clues)].concat());

        let starts = search.leaders();
        let members = if clues.swings() < SETTINGS.few_swings { SETTINGS.members } else { 1 };
        search.try_all(starts.iter().map(|start| polynomial(start, 3, SETTINGS.terms)));
        let network = Family::Network { units: SETTINGS.units, members };
        search.try_all(starts.iter().map(|start| Recipe { family: network, ..start.clone() }));
        let neighbours = |best: &Recipe| [other_sizes(best), mechanisms(best, clues), other_lags(best, clues)].concat();
        search.climb(SETTINGS.rounds, neighbours);

        // A log without noise can pay for a polynomial far from the best so far, and one step ahead that costs little.
        let before = search.best();
        for degree in [3, SETTINGS.degree] {
            let is_cheap =
                |start: &&Recipe| Regression::candidates(start.features(), degree) <= SETTINGS.cheap_candidates;
            let one_step = |start| Recipe { horizon: Horizon::Steps(1), ..polynomial(start, degree, SETTINGS.terms) };
            search.try_all(starts.iter().filter(is_cheap).map(one_step));
        }
        if search.best() != before {
            search.climb(SETTINGS.rounds, neighbours);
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
        let of_order = |ny: usize| {
            simulated().find(|trial| trial.recipe.narx.ny == ny && trial.error < SETTINGS.far_behind * best.error)
        };
        std::iter::once(best)
            .chain((1..=SETTINGS.low_orders).filter_map(of_order))
            .map(|trial| trial.recipe.clone())
            .collect()
    }

    /// Moves to the best neighbour for as long as there is a better one.
    fn climb(&mut self, rounds: usize, neighbours: impl Fn(&Recipe) -> Vec<Recipe>) {
        for _ in 0..rounds {
            let Some(best) = self.best() else { return };
            self.try_all(neighbours(&Recipe { horizon: self.clues.horizon, ..best.clone() }));
            if self.trials[0].recipe == best {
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
            if fits
                && (recipe.horizon == Horizon::Steps(1) || work < self.budget / 2.0)
                && recipe.features() > 0
                && !self.tried.contains(&recipe)
            {
                self.budget -= work;
                self.tried.push(recipe);
            }
        }
        let judge = |recipe: &Recipe| {
            let Verdict { error, is_final } = self.validation.judge(&recipe.on_trial())?;
            let cost = libm::log(error) + self.complexity_penalty(recipe);
            Some(Trial { recipe: recipe.clone(), error, is_final, cost })
        };
        let trials: Vec<Trial> = self.tried[first..].par_iter().with_max_len(1).filter_map(judge).collect();
        self.trials.extend(trials);
        self.trials.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    }

    /// What is added to the logarithm of a recipe's error. A log of a few dozen swings, however finely it is sampled,
    /// holds only that many independent errors, and among many candidates some large one will pass on them by luck.
    /// Akaike's final prediction error charges for that.
    fn complexity_penalty(&self, recipe: &Recipe) -> f64 {
        let errors = self.clues.swings() * recipe.narx.outputs.len() as f64;
        SETTINGS.parsimony * libm::log(recipe.parameters()) + 2.0 * recipe.degrees_of_freedom() / errors
    }

    /// A model of the time that judging a recipe takes. A row costs at least as much as 40 parameters, and a short log
    /// needs more iterations. A one-step fit is one pass where simulation takes fifty, and a network takes three times those.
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
        (ny <= SETTINGS.output_lags).then(|| Recipe { narx, ..recipe.clone() })
    };
    steps.into_iter().filter_map(moved).collect()
}

/// A larger or a smaller learner of the same kind.
fn other_sizes(recipe: &Recipe) -> Vec<Recipe> {
    match recipe.family {
        Family::Linear => vec![polynomial(recipe, 2, recipe.features() + 4)],
        Family::Polynomial { degree, .. } => {
            let terms = recipe.parameters() as usize / recipe.narx.outputs.len() - 1;
            let degrees = [degree - 1, degree + 1, degree + 2].map(|degree| (degree, terms));
            let sizes = [(degree, 2 * terms), (degree, terms.div_ceil(2))].into_iter().chain(degrees);
            let allowed = sizes.filter(|(degree, _)| (2..=SETTINGS.degree).contains(degree));
            allowed.map(|(degree, terms)| polynomial(recipe, degree, terms)).collect()
        }
        Family::Network { units, members } => {
            let resized = |units| Recipe { family: Family::Network { units, members }, ..recipe.clone() };
            [2 * units, units.div_ceil(2)].map(resized).into()
        }
    }
}

/// The same structure under a polynomial of at most this many terms.
fn polynomial(recipe: &Recipe, degree: usize, terms: usize) -> Recipe {
    let terms = Some(terms).filter(|&terms| Regression::candidates(recipe.features(), degree) > terms as f64);
    Recipe { family: Family::Polynomial { degree, terms }, ..recipe.clone() }
}
