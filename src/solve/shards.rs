//! Rows that live on Burn devices, where the cost is evaluated by its definition.

use std::ops::Range;
use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::DType;

use super::Problem;
use crate::domain;
use crate::domain::{Labels, Shape};
use crate::kernel::{Column, Design, Importance, Moments, RowCopy, Subsample, Total, add_scaled};
use crate::message::{Error, ErrorKind, Result, limits};
use crate::nn::device::{PART_CELLS, guarded};
use crate::nn::{Targets, definition, device, fused};

/// Some of the rows of a fit, on any device that has working `f64`.
#[derive(Clone, Debug)]
pub struct Shard {
    /// `[rows, columns]`
    pub inputs: Tensor<2>,
    /// The class of each row, from 0: `[rows]`, on the same device.
    pub labels: Tensor<1, Int>,
}

/// As many rows as a device can allocate at a time.
struct Part {
    /// Centred and scaled.
    inputs: Tensor<2>,
    targets: Targets,
    relative_weight: f64,
}

pub(crate) struct Shards(Vec<Part>);

fn fetch<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f64>> {
    tensor.try_into_vec_as().map_err(Error::device)
}

impl Shards {
    /// A copy of a problem's rows on one device, in `f32`.
    pub fn upload(problem: &Problem, device: &Device) -> Result<Self> {
        let part = |rows: &[u32]| {
            let (copy, targets) = (RowCopy::new(&problem.design.pick(rows), f64::INFINITY), problem.targets.pick(rows));
            Part {
                inputs: device::upload(&copy.pick(&Vec::from_iter(0..rows.len() as u32)), device),
                targets: Targets::of(&targets.narrowed(), device),
                relative_weight: targets.total / problem.targets.total,
            }
        };
        let rows: Vec<u32> = (0..problem.rows() as u32).collect();
        guarded(|| Ok(Self(rows.chunks(device::rows_in_part(problem.design.width())).map(part).collect())))
    }

    /// The same rows with some of their inputs.
    pub fn select(self, inputs: &[usize]) -> Result<Self> {
        let select = |part: Part| {
            if inputs.len() == part.inputs.dims()[1] {
                return part;
            }
            let indices: Vec<i64> = inputs.iter().map(|&input| input as i64).collect();
            let wanted = Tensor::<1, Int>::from_data(indices.as_slice(), &part.inputs.device());
            Part { inputs: part.inputs.select(1, wanted), ..part }
        };
        guarded(|| Ok(Self(self.0.into_iter().map(select).collect())))
    }

    /// The mean cost. Every device is set to work before any answer is awaited.
    pub(super) fn cost(&self, shape: &Shape, parameters: &[f64]) -> Result<Total> {
        let start = |part: &Part| {
            let parameters = Tensor::from_data(parameters, (&part.inputs.device(), part.inputs.dtype()));
            fused::differentiate(parameters, |flat| {
                definition::cost(shape, definition::unflatten(shape, &flat), part.inputs.clone(), part.targets.clone())
            })
        };
        guarded(|| {
            let (mut value, mut gradient) = (0.0, vec![0.0; parameters.len()]);
            for (answer, part) in self.0.iter().map(start).collect::<Vec<_>>().into_iter().zip(&self.0) {
                let (part_value, part_gradient) = fused::read(answer)?;
                value += part.relative_weight * part_value;
                add_scaled(&mut gradient, part.relative_weight, &part_gradient);
            }
            Ok(Total { value, gradient, magnitudes: Vec::new() })
        })
    }
}

/// What the caller learns of its shards without holding their rows.
pub(crate) struct Survey {
    parts: Vec<Shard>,
    pub rows: usize,
    /// Each class's number of rows.
    pub counts: Vec<f64>,
    pub moments: Vec<Moments>,
    /// Each column's least and greatest value.
    pub ranges: Vec<[f64; 2]>,
}

impl Survey {
    pub fn new(shards: &[Shard]) -> Result<Self> {
        let width = shards.first().map_or(0, |shard| shard.inputs.dims()[1]);
        let mut parts = Vec::new();
        for (number, Shard { inputs, labels }) in shards.iter().enumerate() {
            let ([rows, columns], [labelled]) = (inputs.dims(), labels.dims());
            if columns != width || rows != labelled || inputs.device() != labels.device() {
                let message = format!(
                    "shard {number} has {rows} × {columns} inputs and {labelled} labels, and the first shard has {width} columns"
                );
                let help = "give every shard the same columns, and one label for each row on the inputs' device";
                return Err(Error::data(message, help));
            }
            check_f64(number, &inputs.device().without_autodiff())?;
            let (inputs, labels) =
                (inputs.clone().without_autodiff().cast(DType::F64), labels.clone().without_autodiff());
            for start in (0..rows).step_by(device::rows_in_part(width)) {
                let count = device::rows_in_part(width).min(rows - start);
                let (inputs, labels) = (inputs.clone().narrow(0, start, count), labels.clone().narrow(0, start, count));
                parts.push(Shard { inputs, labels });
            }
        }
        let rows = parts.iter().map(|part| part.labels.dims()[0]).sum();
        if parts.is_empty() || width == 0 {
            return Err(Error::data("the shards have no rows or no columns", "give at least one shard with data"));
        }
        // Measured from the first row, so that a column far from zero keeps its digits.
        let origin = fetch(parts[0].inputs.clone().narrow(0, 0, 1))?;
        let (mut counts, mut shifts, mut squares) = (Vec::new(), vec![0.0; width], vec![0.0; width]);
        let mut ranges: Vec<[f64; 2]> = origin.iter().map(|&value| [value; 2]).collect();
        for Shard { inputs, labels } in &parts {
            for label in labels.clone().try_into_vec_as::<i64>().map_err(Error::device)? {
                let class = usize::try_from(label)
                    .map_err(|_| Error::data(format!("a shard has the label {label}"), "number the classes from 0"))?;
                limits::CLASSES.check("the shards' labels", class + 1, "number the classes from 0")?;
                counts.resize(counts.len().max(class + 1), 0.0);
                counts[class] += 1.0;
            }
            let shifted = inputs.clone() - row(&origin, inputs);
            add_scaled(&mut shifts, 1.0 / rows as f64, &fetch(shifted.clone().sum_dim(0))?);
            add_scaled(&mut squares, 1.0 / rows as f64, &fetch(shifted.square().sum_dim(0))?);
            let (least, greatest) = (fetch(inputs.clone().min_dim(0))?, fetch(inputs.clone().max_dim(0))?);
            for (([low, high], least), greatest) in ranges.iter_mut().zip(least).zip(greatest) {
                (*low, *high) = (low.min(least), high.max(greatest));
            }
        }
        if counts.len() < 2 || counts.contains(&0.0) {
            let help = "number two or more classes from 0, with no gaps";
            return Err(Error::data(format!("the shards' classes have {counts:?} rows"), help));
        }
        let moments = |at: usize| {
            let mean = origin[at] + shifts[at];
            Moments {
                median: mean,
                has_three_values: true,
                mean,
                deviation: (squares[at] - shifts[at] * shifts[at]).sqrt(),
                constant: squares[at].sqrt() <= Moments::ROUNDING * mean.abs(),
                extent: [f64::NEG_INFINITY, f64::INFINITY],
            }
        };
        Ok(Self { moments: (0..width).map(moments).collect(), ranges, parts, rows, counts })
    }

    /// The shards under the `columns`' centres and scales, and a bounded sample of them that keeps what is rare.
    pub fn standardise(self, mut columns: Vec<Column>) -> Result<(Shards, Problem)> {
        let (width, classes) = (columns.len(), self.counts.len());
        let size = (100 * (width + 1) * classes).max(20_000).min(PART_CELLS / width).max(2 * width);
        // A column that varies only by rounding is made exactly constant.
        for (column, moments) in columns.iter_mut().zip(&self.moments) {
            column.scale *= f64::from(!moments.constant);
        }
        let (centres, scales): (Vec<f64>, Vec<f64>) =
            columns.iter().map(|column| (column.centre, column.scale)).unzip();
        let (mut parts, mut values, mut sampled_labels, mut weights) =
            (Vec::new(), vec![Vec::new(); width], Vec::new(), Vec::new());
        for Shard { inputs, labels } in self.parts {
            let scaled = (inputs.clone() - row(&centres, &inputs)) * row(&scales, &inputs);
            let sizes: Vec<f32> =
                fetch(scaled.clone().square().sum_dim(1))?.iter().map(|&size| 1.0 + size as f32).collect();
            let found: Vec<i64> = labels.clone().try_into_vec_as().map_err(Error::device)?;
            let rarity = |rows: Range<usize>, weights: &mut [f64]| {
                weights
                    .iter_mut()
                    .zip(&found[rows])
                    .for_each(|(weight, &class)| *weight = self.counts[class as usize].recip())
            };
            let threshold = if self.rows <= size { 1e-300 } else { (classes * (width + 1)) as f64 / size as f64 };
            let Subsample { rows: kept, factors, .. } =
                Importance { rows: found.len(), weights: &rarity, sizes: &sizes }.subsample(threshold);
            if !kept.is_empty() {
                let cells =
                    fetch(inputs.clone().select(0, Tensor::<1, Int>::from_data(kept.as_slice(), &inputs.device())))?;
                values.iter_mut().enumerate().for_each(|(at, values)| values.extend(cells[at..].iter().step_by(width)));
            }
            sampled_labels.extend(kept.iter().map(|&row| found[row as usize] as u32));
            weights.extend(factors);
            let relative_weight = found.len() as f64 / self.rows as f64;
            parts.push(Part { inputs: scaled, targets: labels.into(), relative_weight });
        }
        columns
            .iter_mut()
            .zip(values)
            .for_each(|(column, values)| column.values = Arc::new(values.into_iter().collect()));
        let design = Design::dense(weights.len(), columns);
        let targets = domain::Targets {
            labels: Labels::Classes(Arc::new(sampled_labels)),
            weights: Some(Arc::new(weights)),
            offsets: None,
            total: self.rows as f64,
        };
        Ok((Shards(parts), Problem::new(design, targets, classes, domain::Link::Logit)))
    }
}

/// `values` as a `[1, columns]` tensor beside `like`.
fn row(values: &[f64], like: &Tensor<2>) -> Tensor<2> {
    Tensor::<1>::from_data(values, (&like.device(), DType::F64)).unsqueeze()
}

/// Some drivers claim `f64` and then get its logarithm wrong, so the device is asked for one.
fn check_f64(shard: usize, device: &Device) -> Result<()> {
    let found = guarded(|| fetch((Tensor::<1>::from_data([0.3], (device, DType::F64)).exp() + 1.0).log()))?;
    if (found[0] - 0.3_f64.exp().ln_1p()).abs() < 1e-14 {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Device,
        format!("the device of shard {shard} gets f64 arithmetic wrong"),
        "put shards on Flex or CUDA devices; for a Vulkan GPU, use Classifier::device",
    ))
}
