//! How large a reference may be before anything is known of the plant.

use super::Task;
use super::sizing::{SIZING, no_room, reach};
use crate::Result;
use crate::signal::{ChannelLimits, Interval, Limits};

/// The limits, narrowed to what a first reference may use, given the task's [`peaks`](Task::peaks).
///
/// An input is taken to be a set point in its output's units, and swings as far as the task does. If it is not, the
/// limits themselves are what says how large is large, and later references grow as the response allows.
///
/// Under an output bound it must be safe for the worst plausible plant, on either reading.
pub(super) fn probe_limits(limits: &Limits, inputs: usize, task: &Task, peaks: &[[f64; 3]]) -> Result<Limits> {
    let mut channels = limits.channels(inputs)?;
    let room = least_room(&channels, limits, task)?;
    let widest = peaks.iter().copied().max_by(|a, b| a[0].total_cmp(&b[0])).unwrap_or_default();
    for (input, channel) in channels.iter_mut().enumerate() {
        let own = peaks.get(input).filter(|own| peaks.len() == inputs && own[0] > 0.0);
        let [swing, velocity, acceleration] = own.copied().unwrap_or(widest);
        // A task that stands still says nothing of sizes.
        let mut sizes = [swing, SIZING.faster[0] * velocity, SIZING.faster[1] * acceleration]
            .map(|size| if swing > 0.0 { size } else { f64::INFINITY });
        if room.is_finite() {
            let reach = reach(channel.value(), channel.home);
            sizes[0] = sizes[0].min(room.min(reach) / (SIZING.worst_gain * inputs as f64));
        }
        for ((bound, size), centre) in channel.bounds.iter_mut().zip(sizes).zip([channel.home, 0.0, 0.0]) {
            *bound = Interval::new(bound.low.max(centre - size), bound.high.min(centre + size));
        }
    }
    Limits::new(channels)
}

/// The least distance from an output's bound to where it may rest: where the task begins, or at its input's home.
fn least_room(channels: &[ChannelLimits], limits: &Limits, task: &Task) -> Result<f64> {
    let (starts, mut least) = (task.starts()?, f64::INFINITY);
    for (output, (bound, &start)) in limits.outputs(starts.len())?.into_iter().zip(&starts).enumerate() {
        let room = |rest: f64| (bound.high - rest).min(rest - bound.low);
        let home = channels.get(output).filter(|_| channels.len() == starts.len()).map_or(start, |own| own.home);
        if home == start && room(start) == 0.0 {
            return Err(no_room(start, bound));
        }
        let rooms = [room(start), room(home), bound.width() / 2.0];
        least = rooms.into_iter().filter(|&room| room > 0.0).fold(least, f64::min);
    }
    Ok(least)
}
