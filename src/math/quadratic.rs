//! Quadratic programs, on clarabel.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, SolverStatus, ZeroConeT};

/// The regularisations to try, each with whether to equilibrate. The first suits a program that comes well
/// scaled; the others rescue one that is not, such as a spline's with very uneven times.
const ATTEMPTS: [(f64, bool); 4] = [(1e-11, false), (1e-8, true), (1e-14, false), (1e-12, true)];

/// Why a program has no solution.
#[derive(Debug, Clone, Copy)]
pub enum Failure {
    /// There is none, and this inequality takes the largest part in the proof.
    Infeasible(usize),
    /// The solver found neither a solution nor a proof.
    Stalled,
}

/// The x with the least ½ xᵀPx + qᵀx for which the first `equations` rows of Ax ≤ b are equal and the others hold.
pub fn minimize(p: &CscMatrix, q: &[f64], a: &CscMatrix, b: &[f64], equations: usize) -> Result<Vec<f64>, Failure> {
    let inequalities = b.len() - equations;
    for (regularisation, equilibrate_enable) in ATTEMPTS {
        let settings = DefaultSettings {
            verbose: false,
            presolve_enable: false,
            equilibrate_enable,
            static_regularization_constant: regularisation,
            dynamic_regularization_eps: regularisation / 100.0,
            tol_feas: 1e-10,
            // Without inequalities, the starting point is the solution of the KKT system.
            max_iter: if inequalities == 0 { 0 } else { 80 },
            ..DefaultSettings::default()
        };
        let cones = [ZeroConeT(equations), NonnegativeConeT(inequalities)];
        let mut solver = DefaultSolver::new(p, q, a, b, &cones, settings).map_err(|_| Failure::Stalled)?;
        solver.solve();
        let solution = solver.solution;
        match solution.status {
            _ if inequalities == 0 && solution.r_dual < 1e-9 && solution.r_prim < 1e-6 => return Ok(solution.x),
            SolverStatus::Solved | SolverStatus::AlmostSolved => return Ok(solution.x),
            SolverStatus::PrimalInfeasible | SolverStatus::AlmostPrimalInfeasible => {
                let multipliers = &solution.z[equations..];
                let largest = (0..inequalities).max_by(|&a, &b| multipliers[a].total_cmp(&multipliers[b]));
                return Err(largest.map_or(Failure::Stalled, Failure::Infeasible));
            }
            _ => {}
        }
    }
    Err(Failure::Stalled)
}
