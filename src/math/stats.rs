//! Summaries of samples, summed in index order. Each is NaN for an empty sample.

/// The arithmetic mean.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The root mean square.
pub fn rms(values: &[f64]) -> f64 {
    (values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64).sqrt()
}

/// The sample standard deviation, with n − 1 in the denominator.
pub fn deviation(values: &[f64]) -> f64 {
    let centre = mean(values);
    (values.iter().map(|value| (value - centre) * (value - centre)).sum::<f64>() / (values.len() as f64 - 1.0)).sqrt()
}

/// The lowest and the highest value; (∞, −∞) for an empty sample.
pub fn extent(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| {
        (if value < low { value } else { low }, if value > high { value } else { high })
    })
}

/// The value below which `share` of the sample lies, interpolated linearly between order statistics.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let position = share.clamp(0.0, 1.0) * (values.len() - 1) as f64;
    let mut values = values.to_vec();
    let (_, &mut below, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    if position.fract() == 0.0 { below } else { below + position.fract() * (extent(above).0 - below) }
}

/// The median.
pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// Pearson's correlation; NaN if either sample is constant.
pub fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let (mean_a, mean_b) = (mean(a), mean(b));
    let products: f64 = a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum();
    products / ((a.len() as f64 - 1.0) * deviation(a) * deviation(b))
}

/// The correlation between neighbours, about their means; NaN if they are constant.
pub fn autocorrelation(values: &[f64]) -> f64 {
    correlation(&values[values.len().min(1)..], &values[..values.len().saturating_sub(1)])
}

/// The RMS of the differences of this order, taken within each stretch.
pub fn roughness<'a>(stretches: impl Iterator<Item = &'a [f64]>, order: usize) -> f64 {
    let difference = |values: Vec<f64>, _| values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    rms(&Vec::from_iter(stretches.flat_map(|values| (0..order).fold(values.to_vec(), difference))))
}

/// The deviation of the white noise on a signal, or more if that is not smooth. A sixth difference multiplies the
/// variance of white noise by 924, and leaves nothing of a smooth signal.
pub fn sensor_noise<'a>(stretches: impl Iterator<Item = &'a [f64]>) -> f64 {
    roughness(stretches, 6) / 924f64.sqrt()
}

/// Spearman's correlation: Pearson's of the ranks, with ties sharing their mean rank.
pub fn rank_correlation(a: &[f64], b: &[f64]) -> f64 {
    correlation(&ranks(a), &ranks(b))
}

fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&i, &j| values[i].total_cmp(&values[j]));
    let mut ranks = vec![0.0; values.len()];
    let mut first = 0;
    for tied in order.chunk_by(|&i, &j| values[i] == values[j]) {
        for &index in tied {
            ranks[index] = first as f64 + (tied.len() - 1) as f64 / 2.0;
        }
        first += tied.len();
    }
    ranks
}
