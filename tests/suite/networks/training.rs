//! SGD, Adam and Levenberg–Marquardt.

use atg::learn::network::{Activation, Descent, Mlp, Network, Plan, Rule, SecondOrder, Training};
use atg::math::{Marquardt, Matrix, Stream, stats};

use super::{assert_close, random_matrix};

pub fn surface(rows: usize, noise: f64, seed: u64) -> (Matrix, Matrix) {
    let (x, mut random) = (random_matrix(rows, 3, seed), Stream::new(seed).child("noise").random());
    let y =
        Matrix::from_fn(rows, 1, |i, _| libm::sin(2.0 * x[(i, 0)]) * x[(i, 1)] + x[(i, 2)] + noise * random.normal());
    (x, y)
}

fn trained_by(training: Training) -> Mlp {
    Mlp { training: Some(training), ..Mlp::default() }
}

fn train(mlp: &Mlp, (x, y): &(Matrix, Matrix)) -> Network {
    mlp.train(x.as_ref(), y.as_ref(), Plan::single(Stream::new(0))).unwrap().network
}

fn test_error(network: &Network) -> f64 {
    let (x, y) = surface(1000, 0.0, 99);
    stats::rms((network.predict(x.as_ref()) - y).col_as_slice(0))
}

/// The best linear model leaves an error of 0.44.
#[test]
fn every_method_and_activation_learns_a_curved_surface() {
    let data = surface(1000, 0.0, 1);
    let sgd = Descent { rule: Rule::Sgd { momentum: 0.9 }, rate: 0.05, ..Descent::default() };
    let (single, large) =
        (Descent { batch: 1, steps: 20_000, ..Descent::default() }, Descent { batch: 333, ..Descent::default() });
    for descent in [Descent::default(), sgd, single, large] {
        let error = test_error(&train(&trained_by(Training::Descent(descent)), &data));
        assert!(error < 0.05, "{descent:?}: {error}");
    }
    for activation in Activation::ALL {
        let error = test_error(&train(&Mlp { activation, ..trained_by(Training::Descent(Descent::default())) }, &data));
        assert!(error < 0.1, "{activation:?}: {error}");
    }
    let error = test_error(&train(&Mlp::default(), &data));
    assert!(error < 1e-3, "{error}");
}

/// With one row every batch is that row, so the steps can be followed by hand.
#[test]
fn the_fused_updates_are_those_of_the_textbook() {
    let (x, y) = (random_matrix(1, 3, 2), random_matrix(1, 2, 3));
    for (rule, hidden, batch) in
        [(Rule::Adam, 5, 7), (Rule::Sgd { momentum: 0.5 }, 5, 100), (Rule::Sgd { momentum: 0.5 }, 400, 1030)]
    {
        let descent = Descent { rule, steps: 4, batch, rate: 0.02, weight_decay: 0.3 };
        let mlp = Mlp { hidden: vec![hidden], ..trained_by(Training::Descent(descent)) };
        let architecture = mlp.architecture(3, 2).unwrap();
        let mut weights = architecture.initial(Stream::new(4));
        let start = Network::new(architecture.clone(), &weights).unwrap();
        let (mut first, mut second) = (vec![0.0; weights.len()], vec![0.0; weights.len()]);
        for step in [0.0, 1.0, 2.0, 3.0] {
            let errors = architecture.predict(&weights, x.as_ref()) - &y;
            let slopes = [0, 1].map(|output| architecture.jacobian(&weights, x.as_ref(), output..output + 1));
            let rate = 0.02 * (0.01 + 0.99 * (1.0 + libm::cos(std::f64::consts::PI * step / 4.0)) / 2.0);
            for (i, weight) in weights.iter_mut().enumerate() {
                let slope = errors[(0, 0)] * slopes[0][(0, i)] + errors[(0, 1)] * slopes[1][(0, i)];
                first[i] = if rule == Rule::Adam { 0.9 * first[i] + 0.1 * slope } else { 0.5 * first[i] + slope };
                second[i] = 0.999 * second[i] + 0.001 * slope * slope;
                let adam = first[i]
                    / (1.0 - libm::pow(0.9, step + 1.0))
                    / (second[i] / (1.0 - libm::pow(0.999, step + 1.0))).sqrt();
                *weight -= rate * (if rule == Rule::Adam { adam } else { first[i] } + 0.3 * *weight);
            }
        }
        let trained = mlp.train(x.as_ref(), y.as_ref(), Plan { from: Some(&start), ..Plan::single(Stream::new(5)) });
        let found = trained.unwrap().network.member(0);
        assert_close(atg::math::matrix::column(&found), atg::math::matrix::column(&weights), 2e-5);
    }
}

#[test]
fn the_evidence_keeps_a_network_from_fitting_noise() {
    let data = surface(150, 0.1, 6);
    let unregularized = trained_by(Training::SecondOrder(SecondOrder { ridge: Some(1e-9), ..SecondOrder::default() }));
    let (chosen, free) = (test_error(&train(&Mlp::default(), &data)), test_error(&train(&unregularized, &data)));
    assert!(chosen < 0.07 && free > 3.0 * chosen, "{chosen} against {free}");
}

#[test]
fn the_evidence_finds_the_noise_and_switches_off_idle_parameters() {
    use atg::math::{Linearization, Prior, Problem, gram, matrix, product};
    struct Line(Matrix, Matrix);
    impl Problem for Line {
        fn cost(&mut self, at: &[f64]) -> atg::Result<f64> {
            Ok(self.linearize(at)?.cost)
        }

        fn linearize(&mut self, at: &[f64]) -> atg::Result<Linearization> {
            let residuals = product(self.0.as_ref(), matrix::column(at)) - &self.1;
            let rows = Matrix::from_fn(500, 23, |i, j| if j < 22 { self.0[(i, j)] } else { residuals[(i, 0)] });
            Ok(Linearization::from_gram(gram(rows.as_ref()).as_ref()))
        }
    }
    let (x, mut random) = (random_matrix(500, 22, 7), Stream::new(8).random());
    let y = Matrix::from_fn(500, 1, |i, _| 2.0 * x[(i, 0)] - 2.0 * x[(i, 1)] + 0.1 * random.normal());
    let groups = (0..22).map(|i| usize::from(i >= 2)).collect();
    let prior = Prior::new(groups, vec![1.0; 2], 500.0, 4.0);
    let found = Marquardt::default().minimize_under(prior, &mut Line(x, y), vec![0.0; 22]).unwrap();
    assert!((found.noise.sqrt() - 0.1).abs() < 0.01 && found.effective < 10.0, "{found:?}");
    // The noise's variance over that of the two weights.
    assert!((found.ridges[0] / (0.01 / 4.0) - 1.0).abs() < 0.2 && found.ridges[1] > 100.0, "{:?}", found.ridges);
}

#[test]
fn a_bypass_extrapolates_a_linear_map() {
    let line = |x: &Matrix| Matrix::from_fn(x.nrows(), 2, |i, j| x[(i, j)] - 0.5 * x[(i, 2)] + 0.25);
    let (x, far) = (random_matrix(300, 3, 9), random_matrix(50, 3, 10) * faer::Scale(10.0));
    let network = train(&Mlp { bypass: true, ..Mlp::default() }, &(x.clone(), line(&x)));
    assert_close(network.predict(far.as_ref()).as_ref(), line(&far).as_ref(), 1e-6);
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let (x, y) = surface(3000, 0.01, 11);
    let wide = Mlp {
        hidden: vec![50, 50],
        ..trained_by(Training::Descent(Descent { steps: 5, batch: 700, ..Descent::default() }))
    };
    let short = trained_by(Training::SecondOrder(SecondOrder { iterations: 3, ..SecondOrder::default() }));
    for mlp in [wide, short] {
        let plan = Plan { members: 3, ..Plan::single(Stream::new(12)) };
        let [one, seven] = [1, 7].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| mlp.train(x.as_ref(), y.as_ref(), plan).unwrap().network.member::<f64>(2))
        });
        assert_eq!(one, seven);
    }
}

#[test]
fn training_that_cannot_work_says_why() {
    let (x, y) = surface(100, 0.0, 13);
    let error = |mlp: Mlp, from| {
        mlp.train(x.as_ref(), y.as_ref(), Plan { from, ..Plan::single(Stream::new(0)) }).unwrap_err().to_string()
    };
    let reckless = Descent { rule: Rule::Sgd { momentum: 0.9 }, rate: 50.0, ..Descent::default() };
    assert!(error(trained_by(Training::Descent(reckless)), None).contains("diverged"));
    assert!(error(Mlp { hidden: vec![1_000_000; 2], ..Mlp::default() }, None).contains("too many units"));
    assert!(error(Mlp { hidden: vec![4, 0], ..Mlp::default() }, None).contains("at least one unit"));
    let large = Mlp { hidden: vec![256; 2], ..trained_by(Training::SecondOrder(SecondOrder::default())) };
    assert!(error(large, None).contains("adam()"));
    let other = train(&Mlp { hidden: vec![2], ..Mlp::default() }, &(x.clone(), y.clone()));
    assert!(error(Mlp::default(), Some(&other)).contains("from a 3-2-1 tanh network to a 3-10-10-1"));
}
