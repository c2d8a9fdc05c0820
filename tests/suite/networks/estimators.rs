//! Fisher, bagging and dropout variances.

use atg::learn::estimator::{Estimator, Fisher, Posterior};
use atg::learn::network::{Descent, Mlp, Network, SecondOrder, Training};
use atg::math::{Matrix, Stream, matrix, product, stats};

use super::training::surface;
use super::{assert_close, random_matrix};

const ALL: [Estimator; 3] = [
    Estimator::Fisher { damping: None },
    Estimator::Bagging { members: 6, control: 2 },
    Estimator::Dropout { rate: 0.05, passes: 100, length_scale: 1.0 },
];

fn fit(estimator: Estimator, mlp: &Mlp) -> (Network, Posterior, Vec<String>) {
    let (x, y) = surface(400, 0.02, 1);
    let (trained, posterior) = estimator.fit(mlp, x.as_ref(), y.as_ref(), None, Stream::new(2)).unwrap();
    (trained.network, posterior, trained.notes)
}

fn adam(hidden: &[usize], weight_decay: f64) -> Mlp {
    let training = Some(Training::Descent(Descent { steps: 600, weight_decay, ..Descent::default() }));
    Mlp { hidden: hidden.to_vec(), training, ..Mlp::default() }
}

#[test]
fn variances_are_the_diagonal_of_the_covariance_and_grow_outside_the_data() {
    let near = random_matrix(150, 3, 3) * faer::Scale(0.5);
    let far = &near * faer::Scale(10.0);
    for estimator in ALL {
        let (network, posterior, _) = fit(estimator, &adam(&[10, 10], 0.0));
        let (variances, factor) =
            (posterior.variances(&network, near.as_ref()), posterior.factor(&network, near.as_ref(), 0));
        let covariance = product(factor.as_ref(), factor.transpose());
        assert_close(covariance.diagonal().column_vector().as_mat(), variances.as_ref(), 1e-12);
        let outside = posterior.variances(&network, far.as_ref());
        assert!(stats::mean(outside.col_as_slice(0)) > 2.0 * stats::mean(variances.col_as_slice(0)), "{estimator:?}");

        let stored = postcard::to_stdvec(&(&network, &posterior)).unwrap();
        let (network, posterior): (Network, Posterior) = postcard::from_bytes(&stored).unwrap();
        assert_eq!(posterior.variances(&network, near.as_ref()), variances);
    }
}

#[test]
fn bagging_is_the_variance_of_all_members_and_predicts_with_the_first() {
    let (network, posterior, _) = fit(ALL[1], &adam(&[10, 10], 0.0));
    let x = random_matrix(1, 3, 4);
    let outputs: Vec<f64> =
        (0..6).map(|m| network.architecture().predict(&network.member(m), x.as_ref())[(0, 0)]).collect();
    assert!((network.predict(x.as_ref())[(0, 0)] - stats::mean(&outputs[..2])).abs() < 1e-15);
    assert!((posterior.variances(&network, x.as_ref())[(0, 0)].sqrt() - stats::deviation(&outputs)).abs() < 1e-5);
}

/// Dropping each of one layer's units with probability p gives the variance p / (1 − p)·Σ (wᵢhᵢ)².
#[test]
fn dropout_has_the_variance_of_its_closed_form_plus_the_precision_term() {
    let (rate, decay, length_scale) = (0.2, 1e-5, 0.5);
    let (network, posterior, _) = fit(Estimator::Dropout { rate, passes: 10_000, length_scale }, &adam(&[8], decay));
    let (x, weights) = (random_matrix(1, 3, 5), network.member::<f64>(0));
    let (units, last) =
        (network.architecture().jacobian(&weights, x.as_ref(), 0..1), network.architecture().output_layer());
    let terms: Vec<f64> = (0..8).map(|i| last.weight(0, i)).map(|i| weights[i] * units[(0, i)]).collect();
    let precision = (1.0 - rate) * length_scale * length_scale / (2.0 * 400.0 * decay);
    assert!((posterior.floor() * precision - 1.0).abs() < 1e-12);
    let spread = posterior.variances(&network, x.as_ref())[(0, 0)] - posterior.floor();
    assert!((spread / (rate / (1.0 - rate) * atg::math::dot(&terms, &terms)) - 1.0).abs() < 0.05);
}

#[test]
fn dropout_in_two_layers_agrees_with_plain_sampling() {
    let (network, posterior, _) =
        fit(Estimator::Dropout { rate: 0.1, passes: 10_000, length_scale: 1.0 }, &adam(&[6, 5], 0.0));
    let (x, architecture, mut random) = (random_matrix(1, 3, 6), network.architecture(), Stream::new(7).random());
    let mut sample = || {
        let mut weights = network.member::<f64>(0);
        for layer in &architecture.layers()[1..] {
            for input in 0..layer.inputs {
                let mask = f64::from(random.uniform(0.0, 1.0) >= 0.1) / 0.9;
                (0..layer.outputs).for_each(|output| weights[layer.weight(output, input)] *= mask);
            }
        }
        architecture.predict(&weights, x.as_ref())[(0, 0)]
    };
    let expected = stats::deviation(&(0..5000).map(|_| sample()).collect::<Vec<_>>());
    assert!((posterior.variances(&network, x.as_ref())[(0, 0)].sqrt() / expected - 1.0).abs() < 0.06);
}

#[test]
fn the_matrix_that_training_hands_over_is_the_fisher_matrix() {
    let training = Some(Training::SecondOrder(SecondOrder { iterations: 10, ..SecondOrder::default() }));
    let (network, posterior, _) = fit(ALL[0], &Mlp { training, ..Mlp::default() });
    let ((x, y), queries) = (surface(400, 0.02, 1), random_matrix(20, 3, 8));
    let fresh = Posterior::Fisher(Fisher::of_network(&network, x.as_ref(), y.as_ref(), None, None).unwrap());
    assert_eq!(posterior.variances(&network, queries.as_ref()), fresh.variances(&network, queries.as_ref()));
}

#[test]
fn a_large_network_gets_the_fisher_variance_of_its_output_layer() {
    let (network, posterior, notes) = fit(Estimator::Fisher { damping: Some(0.1) }, &adam(&[50, 50], 0.0));
    assert!(notes[0].contains("output layer only"));
    let ((x, y), queries, architecture) = (surface(400, 0.02, 1), random_matrix(20, 3, 9), network.architecture());
    let last = |x: &Matrix| {
        architecture
            .jacobian(&network.member(0), x.as_ref(), 0..1)
            .subcols(architecture.output_layer().offset, 51)
            .to_owned()
    };
    let squares = (network.predict(x.as_ref()) - y).squared_norm_l2();
    let fisher = Fisher::new(atg::math::gram(last(&x).as_ref()).as_ref(), &[squares], 400, Some(0.1)).unwrap();
    let factor = fisher.factor(last(&queries).as_ref(), 0);
    let expected: Vec<f64> = factor.row_iter().map(|row| row.squared_norm_l2()).collect();
    assert_close(posterior.variances(&network, queries.as_ref()).as_ref(), matrix::column(&expected), 1e-12);
}
