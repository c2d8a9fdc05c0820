//! The figures of a run.

use std::sync::Arc;

use maud::{Markup, PreEscaped, html};

use crate::Result;
use crate::graph::{Outcome, Value};
use crate::output::plot::{Figure, Mark, Panel, Stroke};

/// More figures than this would make the page slow to write and to open.
const MOST_FIGURES: usize = 60;

/// A figure under a caption, or the reason why it cannot be drawn. A wide one scrolls on a narrow screen.
pub(super) fn picture(caption: &str, figure: Result<Figure>) -> Markup {
    let drawn = figure.and_then(|figure| Ok((figure.size()[0], figure.svg()?)));
    html! {
        figure {
            figcaption { (caption) }
            @match drawn {
                Ok((width, svg)) => div.scroll role="img" aria-label=(caption) tabindex="0" {
                    div style=(format!("max-width:{width}px;min-width:{:.0}px", 0.7 * width)) { (PreEscaped(svg)) }
                },
                Err(error) => p.warning { (error) },
            }
        }
    }
}

/// The width at which a figure still fits a phone.
pub(super) fn small(figure: Figure) -> Figure {
    let height = if figure.panels.len() == 1 { 230.0 } else { 135.0 * figure.panels.len() as f64 + 30.0 };
    Figure { width: Some(440.0), height: Some(height), ..figure }
}

/// The figures that the pipeline made, then those of its reports. One that is both named and saved appears once.
pub(super) fn all(outcome: &Outcome) -> Vec<Markup> {
    let bound = outcome.reports.iter().chain(&outcome.kept).map(|(_, name, value)| (name, value));
    let mut own: Vec<(&String, Arc<Figure>)> = Vec::new();
    for (name, value) in bound.chain(outcome.saves.iter().map(|saved| (&saved.file, &saved.value))) {
        let figure = value.cast::<Arc<Figure>>().ok();
        own.extend(
            figure
                .filter(|figure| own.iter().all(|(_, other)| !Arc::ptr_eq(figure, other)))
                .map(|figure| (name, figure)),
        );
    }
    let own = own.into_iter().map(|(name, figure)| (name, Ok(Arc::unwrap_or_clone(figure))));
    let others = outcome.reports.iter().filter(|(_, _, value)| !super::shows(value));
    let automatic = others.filter_map(|(_, name, value)| {
        Some((name, Figure::of(value).or_else(|| of_list(name, value).map(Ok))?.map(small)))
    });
    own.chain(automatic).take(MOST_FIGURES).map(|(name, figure)| picture(name, figure)).collect()
}

/// A list of numbers against its index, on a logarithmic axis if it spans decades.
fn of_list(name: &str, value: &Value) -> Option<Figure> {
    let Value::List(list) = value else { return None };
    let numbers = list.numbers().filter(|numbers| numbers.len() > 3)?;
    let (low, high) = crate::math::stats::extent(numbers);
    let indices = Arc::new((0..numbers.len()).map(|index| index as f64).collect());
    let mut panel =
        Panel::new("index", name).with(Mark::line("", &indices, numbers.clone(), Stroke::for_points(numbers.len())));
    panel.y.log = low > 0.0 && high > 30.0 * low;
    Some(Figure::new(vec![panel]))
}
