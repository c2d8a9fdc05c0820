//! A learning run, episode by episode.

use maud::{Markup, html};

use super::pictures::{picture, small};
use crate::graph::Value;
use crate::output::plot::{Figure, Run};
use crate::output::text::{Digits, inline};
use crate::words;

/// Of a longer run, only the last episodes get a figure each.
const MOST_EPISODES: usize = 40;

/// Nothing, unless the value is a learning run.
pub(super) fn section(name: &str, value: &Value) -> Option<Markup> {
    let run = Run::recognises(value).then(|| Run::from_value(value).ok())??;
    let first = run.episodes.len().saturating_sub(MOST_EPISODES);
    Some(html! {
        h3 { code { (name) } }
        @if let Some(panel) = run.uncertainty() {
            (picture("Uncertainty on the task after each episode", Ok(small(Figure::new(vec![panel])))))
        }
        @if first > 0 { p { "The last " (MOST_EPISODES) " of " (run.episodes.len()) " episodes:" } }
        div.gallery.episodes {
            @for (index, episode) in run.episodes.iter().enumerate().skip(first) {
                @let uncertainty = episode.uncertainty.map_or(String::new(), |value| format!(", uncertainty {}", words::number(value)));
                div {
                    (picture(&format!("Episode {}{uncertainty}", index + 1), run.references(index..index + 1).map(small)))
                    @if !matches!(episode.repair, Value::None) {
                        p.aside { "Repaired to keep the limits: " code { (inline(&episode.repair, Digits::Short)) } }
                    }
                }
            }
        }
    })
}
