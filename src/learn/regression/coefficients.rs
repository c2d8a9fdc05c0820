//! A polynomial in the user's own units and names.

use indexmap::IndexMap;

use super::{Monomial, Sum};
use crate::learn::Axis;
use crate::words;

impl Sum {
    /// The same polynomial in unscaled features and target, by the name of each term. Centred features are
    /// multiplied out, which may add terms of lower degree.
    pub fn in_units(&self, names: &[String], features: &[Axis], target: Axis) -> IndexMap<String, f64> {
        let mut expanded: IndexMap<Monomial, f64> = IndexMap::new();
        for (term, coefficient) in self.terms.iter().zip(&self.coefficients) {
            let mut parts = IndexMap::from([(Monomial::new(), coefficient * target.half_width)]);
            for &factor in term {
                let Axis { centre, half_width } = features[factor];
                for (part, weight) in std::mem::take(&mut parts) {
                    *parts.entry([&part[..], &[factor]].concat()).or_default() += weight / half_width;
                    if centre != 0.0 {
                        *parts.entry(part).or_default() -= weight * (centre / half_width);
                    }
                }
            }
            parts.into_iter().for_each(|(part, weight)| *expanded.entry(part).or_default() += weight);
        }
        if target.centre != 0.0 {
            *expanded.entry(Monomial::new()).or_default() += target.centre;
        }
        expanded.sort_by(|a, _, b, _| (a.is_empty(), a.len(), a).cmp(&(b.is_empty(), b.len(), b)));
        expanded.into_iter().map(|(term, weight)| (term_name(&term, names), weight)).collect()
    }
}

/// As `y[-1]**2*u[-3]`. The constant is `constant`, or `1` where a feature has that name.
pub(super) fn term_name(term: &[usize], names: &[String]) -> String {
    if term.is_empty() {
        return if names.iter().any(|name| name == "constant") { "1" } else { "constant" }.into();
    }
    let power = |same: &[usize]| match same.len() {
        1 => names[same[0]].clone(),
        power => format!("{}**{power}", names[same[0]]),
    };
    term.chunk_by(|a, b| a == b).map(power).collect::<Vec<_>>().join("*")
}

/// As `y = 2*y[-1] - 1*y[-2] + 0.1*u[-7]`. Terms that are only rounding beside the largest are left out.
pub fn equation(target: &str, sum: &Sum, names: &[String], features: &[Axis], axis: Axis) -> String {
    let size = |axis: Axis| axis.centre.abs() + axis.half_width;
    let significant = |coefficient: &f64| if coefficient.abs() < 1e-11 { 0.0 } else { *coefficient };
    let sum = Sum { terms: sum.terms.clone(), coefficients: sum.coefficients.iter().map(significant).collect() };
    let (constant, mut text) = (term_name(&[], names), String::new());
    for (name, weight) in sum.in_units(names, features, axis) {
        if weight == 0.0 || (name == constant && weight.abs() < 1e-11 * size(axis)) {
            continue;
        }
        text += match (text.is_empty(), weight < 0.0) {
            (true, negative) => ["", "-"][usize::from(negative)],
            (false, negative) => [" + ", " - "][usize::from(negative)],
        };
        text += &match words::number(weight.abs()) {
            number if name == constant => number,
            number if number == "1" => name,
            number => format!("{number}*{name}"),
        };
    }
    format!("{target} = {}", if text.is_empty() { "0" } else { &text })
}
