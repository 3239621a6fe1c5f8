//! The modules and the library, each beside what a user would write without them.

use std::hint::black_box;
use std::time::Duration;

use burn::nn::loss::CrossEntropyLossConfig;
use burn::nn::{Linear, LinearConfig};
use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::prelude::*;
use burn::tensor::DType;
use burn::tensor::activation::sigmoid;
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use logitnet::{Classifier, NetworkConfig, Table, Value, nn};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

/// Uniform inputs row by row, and labels that depend on the first of them.
fn data(rows: usize, width: usize, classes: usize) -> (Vec<f64>, Vec<u32>) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let x: Vec<f64> = (0..rows * width).map(|_| random.random()).collect();
    let y = x.chunks(width).map(|row| ((row[0] + random.random::<f64>()) / 2.0 * classes as f64) as u32).collect();
    (x, y)
}

fn tensors(rows: usize, width: usize, classes: usize, dtype: DType) -> (Tensor<2>, Tensor<1, Int>) {
    let ((x, y), device) = (data(rows, width, classes), Device::flex().autodiff());
    (Tensor::from_data(TensorData::new(x, [rows, width]), (&device, dtype)), Tensor::from_data(y.as_slice(), &device))
}

/// Times one step of a hand-written training loop.
fn steps<M: Module>(
    bencher: &mut criterion::Bencher,
    module: M,
    mut optimiser: ModuleOptimizer,
    cost: impl Fn(&M) -> Tensor<1>,
) {
    let mut slot = Some(module);
    bencher.iter(|| {
        slot = slot.take().map(|module| {
            let gradients = GradientsParams::from_grads(cost(&module).backward(), &module);
            optimiser.step(1e-3, module, gradients)
        });
    });
}

fn training_step(criterion: &mut Criterion) {
    let device = Device::flex().autodiff();
    for (rows, widths) in
        [(32, &[30, 16, 2][..]), (128, &[16, 64, 64, 26]), (128, &[784, 256, 10]), (100_000, &[20, 2])]
    {
        let (classes, hidden) = (widths[widths.len() - 1], widths[1..widths.len() - 1].to_vec());
        let (x, y) = tensors(rows, widths[0], classes, DType::F32);
        let network = || NetworkConfig::new(widths[0], classes).with_hidden(hidden.clone()).init(&device);
        let mut group = criterion.benchmark_group(format!("step {rows} x {widths:?}"));
        group.bench_function("Network, our Adam", |bencher| {
            steps(bencher, network(), nn::Adam::new().init(), |network| network.cost(x.clone(), y.clone()))
        });
        group.bench_function("Network, Burn's Adam", |bencher| {
            steps(bencher, network(), AdamConfig::new().init(), |network| network.cost(x.clone(), y.clone()))
        });
        group.bench_function("Linear, Burn's Adam", |bencher| {
            let layers: Vec<Linear> =
                widths.windows(2).map(|pair| LinearConfig::new(pair[0], pair[1]).init(&device)).collect();
            let loss = CrossEntropyLossConfig::new().init(&device);
            steps(bencher, layers, AdamConfig::new().init(), |layers| {
                let first = layers[0].forward(x.clone());
                loss.forward(layers[1..].iter().fold(first, |logits, layer| layer.forward(sigmoid(logits))), y.clone())
            });
        });
    }
}

fn fused_pass(criterion: &mut Criterion) {
    let (rows, width) = (400_000, 100);
    let (x, y) = tensors(rows, width, 2, DType::F64);
    let neuron = NetworkConfig::new(width, 2).with_dtype(Some(DType::F64)).init(&x.device());
    let mut group = criterion.benchmark_group("pass 400000 x 100");
    group.throughput(Throughput::Bytes(8 * (rows * width) as u64));
    group.bench_function("cost and gradient", |bencher| bencher.iter(|| neuron.cost(x.clone(), y.clone()).backward()));
    let words = vec![1_u64; rows * width];
    group.bench_function("only reading", |bencher| {
        bencher.iter(|| black_box(&words).par_chunks(1 << 16).map(|part| part.iter().sum::<u64>()).sum::<u64>())
    });
}

fn one_row(criterion: &mut Criterion) {
    let (x, y) = data(1000, 20, 2);
    let model = Classifier::new().fit_slices(&x, &y).expect("a fit");
    let weights: Vec<f64> = model.coefficients().expect("no hidden layer").concat().into_iter().flatten().collect();
    let named: Vec<(&str, Value)> = model.columns().zip(x.iter().map(|&x| x.into())).collect();
    let (row, mut probabilities, mut group) = (&x[..20], [0.0; 2], criterion.benchmark_group("one row of 20"));
    group.bench_function("by hand", |bencher| {
        bencher.iter(|| {
            1.0 / (1.0 + (-black_box(row).iter().zip(&weights[1..]).fold(weights[0], |z, (x, w)| z + x * w)).exp())
        });
    });
    group.bench_function("predict_inputs", |bencher| {
        bencher.iter(|| model.predict_inputs(black_box(row), black_box(&mut probabilities)).is_ok())
    });
    group.bench_function("predict_row", |bencher| bencher.iter(|| model.predict_row(black_box(&named))));
}

fn exact_fit(criterion: &mut Criterion) {
    for (rows, width, classes) in [(1000, 10, 2), (500_000, 20, 2), (50_000, 30, 5)] {
        let (x, y) = data(rows, width, classes);
        let table =
            Table::from_rows(&x, width).and_then(|table| table.with_numbers("y", y.iter().copied())).expect("a table");
        let mut group = criterion.benchmark_group(format!("fit {rows} x {width}, {classes} classes"));
        group.bench_function("table", |bencher| bencher.iter(|| Classifier::new().fit(&table, "y")));
        group.bench_function("slices", |bencher| bencher.iter(|| Classifier::new().fit_slices(&x, &y)));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_millis(600));
    targets = training_step, fused_pass, one_row, exact_fit
}
criterion_main!(benches);
