//! The same fit on other devices, and across shards.

mod support;

use burn::prelude::*;
use burn::tensor::DType;
use logitnet::{Classifier, ErrorKind, Model, Penalty, Shard};
use support::*;

/// The rows cut at these places, with a piece on each device in turn.
fn shards(x: &[f64], y: &[u32], cuts: &[usize], devices: &[Device]) -> Vec<Shard> {
    let width = x.len() / y.len();
    let shard = |(ends, device): (&[usize], &Device)| Shard {
        inputs: Tensor::from_data(
            TensorData::new(x[ends[0] * width..ends[1] * width].to_vec(), [ends[1] - ends[0], width]),
            (device, DType::F64),
        ),
        labels: Tensor::from_data(&y[ends[0]..ends[1]], device),
    };
    [&[0], cuts, &[y.len()]].concat().windows(2).zip(devices.iter().cycle()).map(shard).collect()
}

fn numbers(model: &Model) -> Vec<f64> {
    let coefficients =
        model.coefficients().unwrap().concat().into_iter().map(|coefficient| coefficient.unwrap_or(-1.0));
    coefficients.chain([model.fit().objective, model.fit().rows as f64]).collect()
}

#[test]
fn uneven_shards_give_the_one_table_fit() {
    // The large table is past the size of the sample that curvature comes from.
    for (rows, classes) in [(300, 2), (300, 4), (50_000, 2), (30_000, 3)] {
        let (mut x, y) = softmax_truth(0, rows, 5, classes);
        x.chunks_mut(5).for_each(|row| (row[0], row[1], row[4]) = (1e3 * row[0] + 5e3, 1e-3 * row[1], row[2] - row[3]));
        for classifier in
            [Classifier::new(), Classifier::new().no_standardize(), Classifier::new().penalty(Penalty::None)]
        {
            let together = classifier.fit(&table(&x, &y), "y").unwrap();
            let apart = classifier.fit_shards(&shards(&x, &y, &[1, rows / 7], &[Device::flex()])).unwrap();
            assert_close(&numbers(&apart), &numbers(&together), 1e-6);
        }
    }
}

#[test]
fn separated_shards_and_bad_shards_are_refused() {
    let (x, y, flex) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [0, 0, 0, 1, 1, 1], [Device::flex()]);
    let error = Classifier::new().penalty(Penalty::None).fit_shards(&shards(&x, &y, &[2], &flex)).unwrap_err();
    assert!(error.kind() == ErrorKind::Separation && error.message().contains("V1"), "{error}");
    assert_eq!(
        Classifier::new().penalty(Penalty::l1(1.0)).fit_shards(&shards(&x, &y, &[], &flex)).unwrap_err().kind(),
        ErrorKind::Settings
    );
    assert!(
        Classifier::new()
            .fit_shards(&shards(&[1.0, f64::NAN], &[0, 1], &[], &flex))
            .unwrap_err()
            .message()
            .contains("finite")
    );
    assert!(
        Classifier::new().fit_shards(&shards(&x, &[0, 0, 0, 2, 2, 2], &[], &flex)).unwrap_err().help().contains("gaps")
    );
    assert!(Classifier::new().fit_shards(&[]).is_err());
}

/// Exact fits agree with the CPU's, networks learn, and what the device cannot do is said.
#[cfg(any(feature = "ndarray", feature = "wgpu"))]
fn assert_fits_like_the_cpu(device: &Device) {
    use logitnet::NoticeKind;

    let penguins = logitnet::Table::read(PENGUINS).unwrap();
    let ran_on_the_cpu = |model: &Model| model.fit().notices.iter().any(|notice| notice.kind == NoticeKind::Device);
    for (classifier, target) in
        [(Classifier::new().balanced(), "species"), (Classifier::new().penalty(Penalty::None), "sex")]
    {
        let there = classifier.clone().device(device.clone()).fit(&penguins, target).unwrap();
        assert_close(&numbers(&there), &numbers(&classifier.fit(&penguins, target).unwrap()), 1e-7);
        assert!(!ran_on_the_cpu(&there));
    }
    let separated =
        Classifier::new().penalty(Penalty::None).features(["bill_depth_mm", "body_mass_g"]).device(device.clone());
    assert_eq!(separated.fit(&penguins, "species").unwrap_err().kind(), ErrorKind::Separation);
    // The same steps as the fused kernel's, but for rounding.
    let network = Classifier::new().hidden([8]).epochs(4).validation(0.25);
    let [there, here] =
        [network.clone().device(device.clone()), network].map(|network| network.fit(&penguins, "species").unwrap());
    assert_close(&[there.fit().objective], &[here.fit().objective], 1e-3);
    let auto = Classifier::new().hidden_auto().epochs(2);
    let [there, here] = [auto.clone().device(device.clone()), auto].map(|auto| auto.fit(&penguins, "species").unwrap());
    assert_close(&[there.fit().objective], &[here.fit().objective], 1e-3);
    assert!(!ran_on_the_cpu(&there));
    assert!(ran_on_the_cpu(
        &Classifier::new().penalty(Penalty::l1(1.0)).device(device.clone()).fit(&penguins, "sex").unwrap()
    ));
}

#[cfg(feature = "ndarray")]
#[test]
#[allow(deprecated, reason = "NdArray is offered although Burn has deprecated it")]
fn ndarray_fits_like_the_cpu() {
    assert_fits_like_the_cpu(&Device::ndarray());
}

#[cfg(feature = "wgpu")]
#[test]
fn vulkan_fits_like_the_cpu_and_holds_the_rows_meanwhile() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering};

    let device =
        Device::wgpu_options().graphics_api(burn::tensor::wgpu::WgpuBackend::Vulkan).init().expect("a Vulkan driver");
    let (x, y) = softmax_truth(0, 5000, 20, 2);
    let (watched, most, steps) = (device.clone(), Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let (seen, counted) = (most.clone(), steps.clone());
    let watch = move |progress: logitnet::Progress| {
        seen.fetch_max(watched.memory_pool_usage().map_or(0, |usage| usage.bytes_in_use), Ordering::Relaxed);
        counted.store(progress.done + 1, Ordering::Relaxed);
    };
    let model = Classifier::new().device(device.clone()).on_progress(watch).fit(&table(&x, &y), "y").unwrap();
    assert!(most.load(Ordering::Relaxed) >= 4 * 5000 * 20, "the rows were on the device");
    // The count starts again when the CPU takes over, so it ends as the CPU's own steps.
    let on_the_cpu = steps.load(Ordering::Relaxed) as usize;
    assert!(model.fit().iterations >= on_the_cpu + 3, "{on_the_cpu} of {} steps", model.fit().iterations);
    assert_fits_like_the_cpu(&device);
}

#[cfg(feature = "remote")]
mod remote {
    use std::net::{Shutdown, TcpListener, TcpStream};
    use std::sync::{Arc, Mutex};

    use burn::server::{RemoteServer, TokenAuthorizer, WebSocketTransport};

    use super::*;

    fn listen() -> (TcpListener, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        (listener, address)
    }

    fn serve(token: &str) -> String {
        let ((listener, address), authorizer) = (listen(), TokenAuthorizer::new(token).unwrap());
        std::thread::spawn(move || {
            RemoteServer::new([Device::flex()])
                .with_authorizer(authorizer)
                .serve(WebSocketTransport::from_listener(listener))
        });
        address
    }

    fn connect(address: &str, token: &str) -> logitnet::Result<Device> {
        logitnet::connect(&format!("ws://{address}"), token)
    }

    #[test]
    fn remote_shards_give_the_one_table_fit() {
        let (x, y) = softmax_truth(0, 600, 4, 3);
        let devices = [connect(&serve("one"), "one").unwrap(), Device::flex(), connect(&serve("two"), "two").unwrap()];
        let apart = Classifier::new().fit_shards(&shards(&x, &y, &[100, 250], &devices)).unwrap();
        assert_close(&numbers(&apart), &numbers(&Classifier::new().fit(&table(&x, &y), "y").unwrap()), 1e-6);
    }

    #[test]
    fn a_wrong_token_and_an_absent_server_are_errors() {
        let vacated = listen().1;
        for (address, token) in [(serve("right"), "wrong"), (vacated, "right")] {
            let error = connect(&address, token).unwrap_err();
            assert!(error.kind() == ErrorKind::Device && error.message().contains(&address), "{error}");
        }
    }

    #[test]
    fn a_server_that_goes_away_in_mid_fit_is_an_error() {
        let (server, (relay, address), open) = (serve("token"), listen(), Arc::new(Mutex::new(Vec::new())));
        let accepted = open.clone();
        std::thread::spawn(move || {
            for client in relay.incoming().flatten() {
                let server = TcpStream::connect(&server).unwrap();
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    std::thread::spawn(move || std::io::copy(&mut from, &mut to));
                }
                accepted.lock().unwrap().push(client);
            }
        });
        let cut = move |progress: logitnet::Progress| {
            open.lock()
                .unwrap()
                .iter()
                .filter(|_| progress.done == 1)
                .for_each(|client| client.shutdown(Shutdown::Both).unwrap());
        };
        let (x, y) = softmax_truth(0, 600, 4, 2);
        let error = Classifier::new()
            .on_progress(cut)
            .fit_shards(&shards(&x, &y, &[], &[connect(&address, "token").unwrap()]))
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Device, "{error}");
    }
}
