//! A model's predictions: for numbers, for a log, and inside a formula.

use super::arguments::one_or_record;
use crate::data::Log;
use crate::learn::Model;
use crate::math::{Matrix, matrix};
use crate::nodes::prelude::*;
use crate::script::Callback;

/// A model's targets for given features: the value itself for one target, and a record by name for several.
///
/// Inside a formula, such as a control law, it is evaluated at every sample.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example(
    "let log = record(plant(\"std/mountain_car\"), signal(|t| sin(0.1 * t), duration: 50))
let model = fit(log, features(from: |s| {v: s.velocity}, to: |s| {step: s.position - s.position[-1]}))
report step = predict(model, {v: 0.01})"
)]
fn predict(
    call: &mut Call,
    /// The model.
    model: Arc<Model>,
    /// The features: a record by name, of numbers or of equally long lists; a list in the order of `model.features`, or
    /// a list of such rows; or a log, which gives a prediction for each row that has all its lags.
    input: Value,
    /// Whether to give the predictive variance in place of the mean.
    #[default(false)]
    variance: bool,
) -> Result<Value> {
    let targets = &model.layout.targets.names;
    let evaluate = |rows: &Matrix| if variance { model.variances(rows) } else { model.predict(rows) };
    match Input::of(&input, &model).map_err(|error| error.argument("input"))? {
        Input::Rows(rows) => {
            if matches!(input, Value::Object(_)) && !variance && !model.limits.is_empty() {
                call.note("`predict` gives the bare function; for set points inside the model's limits, use `shape`");
            }
            let columns = evaluate(&rows)?;
            Ok(one_or_record(targets, (0..targets.len()).map(|target| columns.col_as_slice(target).to_vec())))
        }
        Input::Row(row) => {
            model.check_features(row.len()).map_err(|error| error.argument("input"))?;
            let callback: Arc<dyn Callback> = if variance { Arc::new(Variance(model.clone())) } else { model.clone() };
            Ok(one_or_record(targets, call.callback(callback, &row)?))
        }
    }
}

enum Input {
    /// One value for each feature, which may vary inside a formula.
    Row(Vec<Value>),
    Rows(Matrix),
}

impl Input {
    fn of(value: &Value, model: &Model) -> Result<Self> {
        let names = &model.layout.features.names;
        let is_single = |value: &Value| matches!(value.ty(), Type::Number | Type::Truth);
        match value {
            Value::Object(_) => {
                let log: Arc<Log> = value.cast()?;
                model.check_sample_time(log.dt(), "log")?;
                Ok(Self::Rows(model.layout.rows(&log)?.x))
            }
            Value::Record(record) => {
                if let Some(name) = record.names().find(|name| !names.iter().any(|known| known == name)) {
                    return Err(words::unknown("feature", name, names.iter().map(String::as_str)));
                }
                let missing = |name: &str| {
                    Error::invalid(format!("the feature `{name}` is missing"))
                        .hint(format!("the model takes {}", words::list(names)))
                };
                let values = names.iter().map(|name| record.get(name).cloned().ok_or_else(|| missing(name)));
                let values = values.collect::<Result<Vec<Value>>>()?;
                if values.iter().all(is_single) { Ok(Self::Row(values)) } else { Self::of_columns(&values) }
            }
            Value::List(list) if list.iter().all(|item| is_single(&item)) => match names.len() {
                1 if list.len() != 1 => Self::of_columns(std::slice::from_ref(value)),
                _ => Ok(Self::Row(list.iter().collect())),
            },
            Value::List(_) => {
                let rows: Vec<Vec<f64>> = value.cast()?;
                rows.iter().try_for_each(|row| model.check_features(row.len()))?;
                Ok(Self::Rows(Matrix::from_fn(rows.len(), names.len(), |row, feature| rows[row][feature])))
            }
            _ if is_single(value) => Ok(Self::Row(vec![value.clone()])),
            _ => Err(Error::invalid(format!("expected features, found {}", value.describe()))
                .hint(format!("give a record or a list of {}", words::list(names)))),
        }
    }

    /// A number stands for a constant column.
    fn of_columns(values: &[Value]) -> Result<Self> {
        let rows =
            values.iter().filter_map(|value| value.cast::<List>().ok()).map(|list| list.len()).max().unwrap_or(0);
        let column = |value: &Value| match value {
            Value::Number(_) => Ok(vec![value.cast()?; rows]),
            _ => Some(value.cast::<Vec<f64>>()?).filter(|column| column.len() == rows).ok_or_else(|| {
                Error::invalid(format!("one feature has {rows} values, and another is {}", value.describe()))
                    .hint("give lists of one length")
            }),
        };
        Ok(Self::Rows(matrix::from_columns(&values.iter().map(column).collect::<Result<Vec<_>>>()?)))
    }
}

#[derive(Debug)]
struct Variance(Arc<Model>);

impl Callback for Variance {
    fn outputs(&self) -> usize {
        self.0.outputs()
    }

    fn call(&self, arguments: &[f64], outputs: &mut [f64]) -> Result<()> {
        let variances = self.0.variances(&Matrix::from_fn(1, arguments.len(), |_, feature| arguments[feature]))?;
        outputs.iter_mut().zip(variances.row(0).iter()).for_each(|(output, variance)| *output = *variance);
        Ok(())
    }
}
