//! The fixed-order linear algebra, against textbook loops and closed forms.

use atg::Result;
use atg::math::{
    self, Cholesky, FirstStates, Linearization, Marquardt, Matrix, Problem, Reduced, Span, Stop, View, matrix,
};
use faer::mat;

use super::{assert_close, random_matrix};

fn textbook(a: View, b: View) -> Matrix {
    Matrix::from_fn(a.nrows(), b.ncols(), |i, j| (0..a.ncols()).map(|k| a[(i, k)] * b[(k, j)]).sum())
}

#[test]
fn products_agree_with_textbook_loops_at_every_tile_shape() {
    for (rows, inner, columns) in (0..14).map(|n| (3 * n, n, 13 - n)).chain([(1, 1, 1), (1100, 19, 23), (0, 2, 3)]) {
        let (a, b, c) =
            (random_matrix(rows, inner, 1), random_matrix(inner, columns, 2), random_matrix(rows, columns, 3));
        assert_close(math::product(a.as_ref(), b.as_ref()).as_ref(), textbook(a.as_ref(), b.as_ref()).as_ref(), 1e-13);
        let expected = textbook(a.transpose(), c.as_ref());
        assert_close(math::cross(a.as_ref(), c.as_ref()).as_ref(), expected.as_ref(), 1e-11);
        assert_close(math::product(a.transpose(), c.as_ref()).as_ref(), expected.as_ref(), 1e-11);
        assert_close(math::gram(a.as_ref()).as_ref(), textbook(a.transpose(), a.as_ref()).as_ref(), 1e-11);
    }
}

#[test]
fn cholesky_solves_inverts_and_whitens() {
    for size in [1, 2, 7, 8, 21, 64] {
        let a = math::gram(random_matrix(2 * size + 5, size, 4).as_ref());
        let factor = Cholesky::new(a.as_ref()).unwrap();
        assert_close(textbook(factor.lower(), factor.lower().transpose()).as_ref(), a.as_ref(), 1e-12);
        let inverse = factor.inverse();
        assert_close(textbook(inverse.as_ref(), a.as_ref()).as_ref(), Matrix::identity(size, size).as_ref(), 1e-11);

        assert_close(matrix::column(&factor.inverse_diagonal()), inverse.diagonal().column_vector().as_mat(), 1e-12);

        let g = random_matrix(size, 70, 5);
        let solved = textbook(inverse.as_ref(), g.as_ref());
        assert_close(matrix::column(&factor.solve(g.col_as_slice(0))), solved.subcols(0, 1), 1e-11);
        let forms: Vec<f64> = (0..70).map(|j| math::dot(g.col_as_slice(j), solved.col_as_slice(j))).collect();
        assert_close(matrix::column(&factor.quadratic_forms(g.transpose())), matrix::column(&forms), 1e-11);

        let stored: Cholesky = postcard::from_bytes(&postcard::to_stdvec(&factor).unwrap()).unwrap();
        assert_eq!(stored.lower(), factor.lower());
    }
    assert!(
        (Cholesky::new(mat![[4.0, 1.0], [1.0, 3.0]].as_ref()).unwrap().log_determinant() - libm::log(11.0)).abs()
            < 1e-14
    );
    assert!(Cholesky::new(mat![[1.0, 2.0], [2.0, 1.0]].as_ref()).is_none());
    assert!(Cholesky::new(mat![[1.0, f64::NAN], [f64::NAN, 1.0]].as_ref()).is_none());
}

#[test]
fn least_squares_keeps_the_digits_that_normal_equations_lose() {
    let x = Matrix::from_fn(9000, 11, |i, j| libm::pow(i as f64 / 9000.0, j as f64));
    let truth = random_matrix(11, 2, 6);
    let solution = math::least_squares(x.as_ref(), textbook(x.as_ref(), truth.as_ref()).as_ref(), 0.0).unwrap();
    assert_eq!(solution.rank, 11);
    assert_close(solution.coefficients.as_ref(), truth.as_ref(), 1e-7);
}

#[test]
fn least_squares_names_dependent_columns_and_shares_their_effect() {
    let base = random_matrix(600, 2, 7);
    let x = Matrix::from_fn(600, 4, |i, j| [base[(i, 0)], 1e-9 * base[(i, 1)], 0.0, base[(i, 0)]][j]);
    let y = Matrix::from_fn(600, 1, |i, _| 4.0 * base[(i, 0)] + 3e-9 * base[(i, 1)]);
    let solution = math::least_squares(x.as_ref(), y.as_ref(), 0.0).unwrap();
    assert_eq!((solution.rank, solution.undetermined), (2, vec![0, 2, 3]));
    assert_close(solution.coefficients.as_ref(), matrix::column(&[2.0, 3.0, 0.0, 2.0]), 1e-5);

    let nothing = math::least_squares(Matrix::zeros(5, 2).as_ref(), y.subrows(0, 5), 0.0).unwrap();
    assert_eq!((nothing.rank, nothing.coefficients), (0, Matrix::zeros(2, 1)));
    assert!(math::least_squares(mat![[f64::NAN]].as_ref(), mat![[1.0]].as_ref(), 0.0).is_err());
}

#[test]
fn a_ridge_shrinks_as_its_closed_form_says() {
    let solution = math::least_squares(matrix::column(&[1.0, 2.0]), matrix::column(&[3.0, 6.0]), 2.5).unwrap();
    assert!((solution.coefficients[(0, 0)] - 2.0).abs() < 1e-14 && (solution.squares[0] - 5.0).abs() < 1e-13);
}

#[test]
fn eigenvalues_of_a_cycle_lie_on_the_unit_circle() {
    for size in [1, 2, 3, 8, 90] {
        let cycle = Matrix::from_fn(size, size, |i, j| 0.9 * f64::from((i + 1) % size == j));
        let values = math::eigenvalues(cycle.as_ref()).unwrap();
        assert!(values.len() == size && values.iter().all(|value| (value.norm_sqr() - 0.81).abs() < 1e-12));
    }
    assert_eq!(math::spectral_radius(Matrix::zeros(3, 3).as_ref()).unwrap(), 0.0);
}

#[test]
fn marquardt_follows_rosenbrocks_valley() {
    struct Valley;
    impl Problem for Valley {
        fn cost(&mut self, at: &[f64]) -> Result<f64> {
            Ok(self.linearize(at)?.cost)
        }

        fn linearize(&mut self, at: &[f64]) -> Result<Linearization> {
            let rows = mat![[-20.0 * at[0], 10.0, 10.0 * (at[1] - at[0] * at[0])], [-1.0, 0.0, 1.0 - at[0]]];
            Ok(Linearization::from_gram(math::gram(rows.as_ref()).as_ref()))
        }
    }
    for scaled in [false, true] {
        let found = Marquardt { scaled, ..Marquardt::default() }.minimize(&mut Valley, vec![-1.2, 1.0]).unwrap();
        assert_ne!(found.stop, Stop::OutOfIterations);
        assert_close(matrix::column(&found.parameters), matrix::column(&[1.0, 1.0]), 1e-10);
    }
}

/// Five candidates, of which the last is the sum of the first two, and two targets.
fn candidates_and_targets() -> Matrix {
    let free = random_matrix(30, 7, 0);
    Matrix::from_fn(30, 7, |i, j| if j == 4 { free[(i, 0)] + free[(i, 1)] } else { free[(i, j)] })
}

#[test]
fn a_spans_errors_and_gains_are_those_of_least_squares() {
    let columns = candidates_and_targets();
    let gram = math::gram(columns.as_ref());
    for mut span in [Span::new(&gram, 5), Span::of_columns(&columns, 5)] {
        for candidate in 0..4 {
            let expected = [0, 1].map(|target| span.error(target) - span.gain(candidate, target));
            span.take(candidate);
            let solved = math::least_squares(columns.subcols(0, candidate + 1), columns.subcols(5, 2), 0.0).unwrap();
            for (target, squares) in solved.squares.iter().enumerate() {
                assert!((span.error(target) - squares).abs() < 1e-12 && (expected[target] - squares).abs() < 1e-12);
            }
        }
        let before = span.error(1);
        assert_eq!((span.gain(2, 0), span.gain(4, 1)), (0.0, 0.0));
        span.take(4);
        assert_eq!(span.error(1), before);
    }
}

#[test]
fn columns_resolve_an_error_that_their_gram_matrix_loses() {
    let mut columns = candidates_and_targets();
    let small = math::least_squares(columns.subcols(0, 1), columns.subcols(6, 1), 0.0).unwrap().squares[0] * 1e-20;
    (0..30).for_each(|i| columns[(i, 5)] = columns[(i, 0)] + 1e-10 * columns[(i, 6)]);
    let mut span = Span::of_columns(&columns, 5);
    span.take(0);
    assert!((span.error(0) / small - 1.0).abs() < 1e-4);
}

#[test]
fn eliminated_first_states_take_the_step_of_the_whole_problem() {
    // Three episodes of ten rows: two states, of which the second has no effect, two parameters and the residual.
    let mut rows = random_matrix(30, 5, 0);
    rows.col_as_slice_mut(1).fill(0.0);
    let mut reduced = Reduced::new(2);
    (0..3).for_each(|episode| reduced.add(math::gram(rows.subrows(10 * episode, 10)).as_ref(), Reduced::UNDAMPED));
    let mut states = FirstStates::new(vec![vec![0.0, 7.0]; 3]);
    let Linearization { gram, gradient, .. } = states.accept(&[0.0; 2], reduced);
    let parameters: Vec<f64> = Cholesky::new(gram.as_ref()).unwrap().solve(&gradient).iter().map(|x| -x).collect();
    states.follow(&parameters);

    let slope = |i: usize, j: usize| if j < 2 { rows[(i, 2 + j)] } else { rows[(i, 0)] * f64::from(i / 10 == j - 2) };
    let whole = math::least_squares(Matrix::from_fn(30, 5, slope).as_ref(), rows.subcols(4, 1), 0.0).unwrap();
    let found = parameters.iter().chain(states.trial().iter().map(|state| &state[0]));
    assert!(found.zip(whole.coefficients.col(0).iter()).all(|(found, solved)| (found + solved).abs() < 1e-10));
    assert!(states.trial().iter().all(|state| state[1] == 7.0));
}
