//! What Burn's `Learner` needs to train a [`Network`].

use burn::data::dataloader::batcher::Batcher;
use burn::prelude::*;
use burn::train::{ClassificationOutput, InferenceStep, TrainOutput, TrainStep};

use super::Network;

/// `[rows, inputs]`, and the class of each row.
type Batch = (Tensor<2>, Tensor<1, Int>);

impl TrainStep for Network {
    type Input = Batch;
    type Output = ClassificationOutput;

    fn step(&self, batch: Batch) -> TrainOutput<ClassificationOutput> {
        let output = InferenceStep::step(self, batch);
        TrainOutput::new(self, output.loss.backward(), output)
    }
}

impl InferenceStep for Network {
    type Input = Batch;
    type Output = ClassificationOutput;

    fn step(&self, (inputs, labels): Batch) -> ClassificationOutput {
        // Not logits: `AurocMetric` ranks the rows by each column in turn, and the first of `[0, z]` ranks nothing.
        let probabilities = self.valid().probabilities(inputs.clone().without_autodiff());
        ClassificationOutput::new(self.cost(inputs, labels.clone()), probabilities, labels)
    }
}

/// Makes the batches that a [`Network`] takes in Burn's `Learner`, from items of a row's inputs and its class.
///
/// The inputs get the device's float type. Any other `Batcher` of `(Tensor<2>, Tensor<1, Int>)` will do as well.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowBatcher;

impl Batcher<(Vec<f64>, usize), Batch> for RowBatcher {
    fn batch(&self, items: Vec<(Vec<f64>, usize)>, device: &Device) -> Batch {
        let width = items.first().map_or(0, |(row, _)| row.len());
        assert!(items.iter().all(|(row, _)| row.len() == width), "every row must have the same number of inputs");
        let inputs: Vec<f64> = items.iter().flat_map(|(row, _)| row).copied().collect();
        let labels: Vec<i64> = items.iter().map(|&(_, class)| class as i64).collect();
        let inputs = Tensor::from_data(TensorData::new(inputs, [items.len(), width]), device);
        (inputs, Tensor::from_data(labels.as_slice(), device))
    }
}
