//! One cost and gradient of a neuron on each kind of device, answer included. The smallest size is a round trip.

use std::error::Error;
use std::net::TcpListener;
use std::time::Instant;

use burn::prelude::*;

use burn::server::{RemoteServer, TokenAuthorizer, WebSocketTransport};
use burn::tensor::{DType, Distribution};
use logitnet::NeuronConfig;
use rand::TryRng;

fn loopback() -> Result<Device, Box<dyn Error>> {
    let (listener, token) = (TcpListener::bind("127.0.0.1:0")?, rand::rngs::SysRng.try_next_u64()?.to_string());
    let url = format!("ws://{}", listener.local_addr()?);
    let server = RemoteServer::new([Device::flex()]).with_authorizer(TokenAuthorizer::new(token.as_str())?);
    std::thread::spawn(move || server.serve(WebSocketTransport::from_listener(listener)));
    Ok(logitnet::connect(&url, &token)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let vulkan = Device::wgpu_options().graphics_api(burn::tensor::wgpu::WgpuBackend::Vulkan).init()?;
    for (name, device, dtype) in [
        ("Flex, fused", Device::flex(), DType::F64),
        ("remote Flex", loopback()?, DType::F64),
        ("Vulkan", vulkan, DType::F32),
    ] {
        let device = device.autodiff();
        for rows in [16, 200_000] {
            let inputs = Tensor::<2>::random([rows, 50], Distribution::Default, (&device, dtype));
            let labels = Tensor::<1, Int>::zeros([rows], &device);
            let neuron = NeuronConfig::new(50).with_dtype(Some(dtype)).init(&device);
            let pass = |_| {
                let start = Instant::now();
                let gradients = neuron.cost(inputs.clone(), labels.clone()).backward();
                neuron.weight.grad(&gradients).map(Tensor::into_data);
                1e3 * start.elapsed().as_secs_f64()
            };
            let mut times: Vec<f64> = (0..11).map(pass).collect();
            let first = times[0];
            times.sort_by(f64::total_cmp);
            println!("{name:12} {rows:7} x 50: first {first:8.2} ms, median {:8.3} ms", times[5]);
        }
    }
    Ok(())
}
